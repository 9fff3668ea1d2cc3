/** Selecting a line or a polygon and dragging its vertices, which is the same for both. */

import { MultiLineString, MultiPoint } from "ol/geom";
import { type Pixel, type Pointer, post, type Schemas } from "./api";
import { toMap } from "./image";
import { path, spot, styledFeature } from "./layers";
import { report } from "./panel";
import { HANDLE, line, PREVIEW, ring, SELECTED } from "./styles";
import type { Tool } from "./toolbox";
import type { Workspace } from "./workspace";

const GRIP = 8; // screen pixels
const CROWDED = 4; // screen pixels between vertices, below which they would hide the line
const ROUTES = {
  lines: { probe: "probe", move: "move-vertex", remove: "remove-vertex" },
  polygons: { probe: "probe-polygon", move: "move-corner", remove: "remove-corner" },
} as const;

export interface Subject {
  kind: keyof typeof ROUTES;
  selected(): number | null;
  /** Of what is selected. */
  paths(): Pixel[][];
  select(number: number | null): void;
  hidden?(): number[];
}

/** The features that show what is selected, with a handle on each vertex. */
export function selectedFeatures(paths: Pixel[][]) {
  const [lines, points] = [paths.map(path), paths.flat()];
  const spacing = lines.reduce((sum, each) => sum + each.getLength(), 0) / points.length;
  return [
    styledFeature(new MultiLineString(lines), line(SELECTED, 3.5)),
    styledFeature(new MultiPoint(points.map(toMap)), (_, resolution) =>
      spacing > CROWDED * resolution ? HANDLE : undefined,
    ),
  ];
}

export function reshaping({ map, connection, preview }: Workspace, subject: Subject) {
  const routes = ROUTES[subject.kind];
  const grip = () => GRIP * map.getView().getResolution()!;
  /** Alt suspends snapping, but the pointer must still be able to pick a line. */
  const gripping = (at: Pointer) => ({ ...at, reach: grip() });
  const among = () => ({ line: subject.selected(), hidden: subject.hidden?.() });

  const show = (label?: string) => (found: Schemas["Probed"]) => {
    preview.clear();
    preview.add(
      ...found.paths
        .filter((points) => points.length > 1)
        .map((points) => styledFeature(path(points), line(PREVIEW, 2, [5, 6]))),
    );
    if (found.line !== null || found.paths.length)
      preview.add(styledFeature(spot(found.point), ring(PREVIEW, 6, label)));
  };
  const look = (at: Pointer | null, more: Partial<Schemas["Probe"]> = {}, label?: string) => {
    if (at) return connection.look(routes.probe, { ...gripping(at), ...among(), ...more }, show(label));
    connection.lookAway();
    preview.clear();
  };
  /** Clicks are dealt with in order, though each must first ask what is under it. */
  let clicks = Promise.resolve();
  const pick = (at: Pointer, then: (line: number | null, point: Pixel) => unknown, line = () => subject.selected()) => {
    const where = gripping(at);
    clicks = clicks
      .then(() => connection.settled())
      .then(() => post(routes.probe, { ...where, ...among(), line: line() }))
      .then((found) => void then(found.line, found.point))
      .catch(report);
  };

  /** The vertex that a drag from here takes hold of, which the server may yet find to be a junction nearby. */
  let held: Promise<Pixel> | null = null;
  const hold = (point: Pixel) =>
    (held ??= post(routes.probe, { point, reach: grip(), ...among() }).then((found) => found.point));
  const removeVertex = (at: Pointer | null) => {
    const line = subject.selected();
    if (at && line !== null) void connection.act(routes.remove, { ...gripping(at), line });
  };

  const gestures: Omit<Tool, "hint" | "status"> = {
    move: (at) => look(at),
    click: (at) => pick(at, (number) => subject.select(number)),
    rightClick: removeVertex,
    grabs({ point }) {
      held = null;
      return subject.paths().some((points) => {
        const [x, y] = path(points).getClosestPoint(toMap(point));
        return Math.hypot(x - point[0], y + point[1]) <= grip();
      });
    },
    drag: ([start], at) => void hold(start).then((dragged) => held && look(at, { dragged, reach: at.reach }), report),
    drop([start], at) {
      const line = subject.selected()!;
      hold(start).then((dragged) => connection.act(routes.move, { ...at, line, dragged }), report);
      held = null;
      connection.lookAway();
    },
    key(name, at) {
      if (name === "escape") subject.select(null);
      else if (name === "shift+delete") removeVertex(at);
      else return false;
      return true;
    },
  };
  return { gestures, gripping, look, pick };
}
