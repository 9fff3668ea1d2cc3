/** What the labels have taught so far, over the view; and the way to the next place worth labelling. */

import ImageLayer from "ol/layer/Image";
import ImageCanvas from "ol/source/ImageCanvas";
import { type Pixel, post, type Schemas } from "../shared/api";
import { corners, goTo } from "../shared/image";
import { latestOnly, spot, styledFeature, vectors } from "../shared/layers";
import { element, createElement, onClick, report, togglePressed } from "../shared/panel";
import { PREVIEW, ring } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import type { Legend } from "./legend";

const STATUS_TEXTS: Record<Schemas["Overlay"]["status"], string> = {
  untaught: "Choose Trees or Buildings, or paint both the target and something else.",
  outside: "The image is out of view. Press F.",
  "too wide": "Zoom in to see it.",
  strokes: "A quick guess from your labels.",
  model: "The model's result. Paint where it errs.",
  "corrected model": "The model with your corrections. Teach fully to keep them.",
};
const MOST_VISITED = 30;

export function addOverlay({ map, connection, toolbox }: Workspace, legend: Legend): void {
  let shown: { picture: HTMLImageElement; corners: [Pixel, Pixel] } | null = null;
  const source = new ImageCanvas({
    ratio: 1,
    canvasFunction([left, , , top], resolution, ratio, [width, height]) {
      const canvas = createElement("canvas", { width, height });
      if (!shown) return canvas;
      const [[x0, y0], [x1, y1]] = shown.corners;
      const scale = ratio / resolution;
      canvas
        .getContext("2d")!
        .drawImage(shown.picture, (x0 - left) * scale, (y0 + top) * scale, (x1 - x0) * scale, (y1 - y0) * scale);
      return canvas;
    },
  });
  const layer = new ImageLayer({ source, zIndex: 1, className: "drawn of-areas" });
  map.addLayer(layer);

  const status = element("overlay");
  const uncertainty = element("uncertainty");
  const opacity = element<HTMLInputElement>("opacity");
  const statusText = (status: Schemas["Overlay"]["status"]) => {
    if (status === "untaught" && legend.several) return "Paint at least two of the classes.";
    const outdated = status === "model" && connection.state?.model?.fits_classes === false;
    return outdated ? "The model with your classes. Teach fully to keep them." : STATUS_TEXTS[status];
  };
  const refresh = latestOnly(
    async () => {
      if (toolbox.mode !== "areas") return;
      const view = { corners: corners(map), resolution: map.getView().getResolution() };
      const found = await post("overlay", {
        ...view,
        hidden: legend.hidden,
        layer: uncertainty.ariaPressed === "true" ? "uncertainty" : "mask",
      });
      const picture = found.png ? createElement("img", { src: `data:image/png;base64,${found.png}` }) : null;
      await picture?.decode();
      shown = picture && { picture, corners: found.corners! };
      source.changed();
      status.textContent =
        shown && uncertainty.ariaPressed === "true" ? "Yellow is where it is unsure." : statusText(found.status);
      element("next-place").disabled = found.status === "untaught";
    },
    status,
    (error) => {
      // The last picture is of another state, such as one whose heights could still be found.
      shown = null;
      source.changed();
      status.textContent = "It cannot be shown.";
      report(error);
    },
  );
  let mode = toolbox.mode;
  toolbox.onChange(() => {
    if (mode === toolbox.mode) return;
    mode = toolbox.mode;
    refresh();
  });
  connection.onUpdate((update) => update.lesson_changed && refresh());
  let hidden = String(legend.hidden);
  legend.onChange(() => hidden !== (hidden = String(legend.hidden)) && refresh());
  map.on("moveend", refresh);
  onClick("uncertainty", () => {
    togglePressed(uncertainty);
    refresh();
  });
  const fade = () => layer.setOpacity(opacity.valueAsNumber / 100);
  opacity.addEventListener("input", fade);
  fade();

  const marker = vectors(map, { zIndex: 8, className: "of-areas" });
  let visited: Pixel[] = [];
  connection.onUpdate(() => marker.clear());
  const next = async () => {
    await connection.settled();
    const { point } = await post("next-place", { visited });
    visited = [...visited, point].slice(-MOST_VISITED);
    marker.clear();
    marker.addFeature(styledFeature(spot(point), ring(PREVIEW, 26, "Label this")));
    goTo(map, [point]);
  };
  onClick("next-place", latestOnly(next, element("next-place"), report));
}
