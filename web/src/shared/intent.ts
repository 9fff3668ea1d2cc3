/** What a click would do to the line that is being traced, be it a road or a border. */

import type Style from "ol/style/Style";
import type { Pixel, Schemas } from "./api";
import { labelSide } from "./image";
import { path, spot, styledFeature } from "./layers";
import { DROPPED, line, PREVIEW, ring } from "./styles";
import type { Workspace } from "./workspace";

const LABELS = { start: undefined, extend: undefined, resume: "Continue this line", cut: "Cut back to here" };
export const STRUCK_OUT = line(DROPPED, 3.5, [2, 7]);

export function previewPath({ preview }: Workspace, points: Pixel[] | undefined, style: Style[]): void {
  if (points && points.length > 1) preview.add(styledFeature(path(points), style));
}

export function showIntent(workspace: Workspace, hover: Schemas["Hover"]): void {
  const { map, preview } = workspace;
  preview.clear();
  previewPath(workspace, hover.dropped, STRUCK_OUT);
  previewPath(workspace, hover.added, line(PREVIEW, 2, [5, 6]));
  if (hover.line !== null || hover.kind === "cut") {
    const style = ring(hover.kind === "cut" ? DROPPED : PREVIEW, 5, LABELS[hover.kind], labelSide(map, hover.point));
    preview.add(styledFeature(spot(hover.point), style));
  }
}
