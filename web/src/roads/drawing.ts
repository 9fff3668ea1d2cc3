/** The lines on the map. */

import type Feature from "ol/Feature";
import { type Geometry, LineString, MultiLineString, MultiPoint } from "ol/geom";
import type VectorSource from "ol/source/Vector";
import Style from "ol/style/Style";
import { type Line, Mark, type Pixel, type StopReason, type Update } from "../shared/api";
import { labelSide, toMap } from "../shared/image";
import { path, spot, styledFeature, vectors } from "../shared/layers";
import { BRIDGE, CLICKED, dot, line, LOADED, ring, TRACKED } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import { REASONS } from "./reasons";

const FINISHED = { clicked: line(CLICKED, 1.75), tracked: line(TRACKED, 1.75), dot: dot("#fff", 2.5) };
const FROM_LAYER = { ...FINISHED, clicked: line(LOADED, 2) };
const ACTIVE = { clicked: line(CLICKED, 3), tracked: line(TRACKED, 3), dot: dot(CLICKED, 4.5) };
// Among so many lines, and with so many pixels to one of the screen's, each is one plain stroke.
const [CROWD, DISTANT] = [500, 2];

function styles({ points, marks, finished, loaded, bridges }: Line): Style[] {
  const look = finished ? (loaded ? FROM_LAYER : FINISHED) : ACTIVE;
  const [clicked, tracked]: Pixel[][][] = [[], []];
  for (let index = 1; index < points.length; index++) {
    const parts = marks[index] === Mark.run ? tracked : clicked;
    if (parts.at(-1)?.at(-1) !== points[index - 1]) parts.push([points[index - 1]]);
    parts.at(-1)!.push(points[index]);
  }
  const on = (geometry: Geometry, style: Style) => {
    return new Style({
      geometry,
      stroke: style.getStroke() ?? undefined,
      image: style.getImage() ?? undefined,
      zIndex: style.getZIndex(),
    });
  };
  const along = (parts: Pixel[][], both: Style[]) =>
    parts.length ? both.map((style) => on(new MultiLineString(parts.map(path)), style)) : [];
  const at = (places: Pixel[], style: Style) => (places.length ? [on(new MultiPoint(places.map(toMap)), style)] : []);
  const dots = finished ? [points[0], points.at(-1)!] : points.filter((_, index) => marks[index] === Mark.click);
  return [
    ...along(clicked, look.clicked),
    ...along(tracked, look.tracked),
    ...at(dots, look.dot),
    ...at(bridges, BRIDGE),
  ];
}

/** Its detail is made only when it is first seen from near: a project may have ten thousand. */
function feature(line: Line, crowded: () => boolean): Feature {
  const flat = new Array<number>(2 * line.points.length);
  line.points.forEach(([x, y], index) => {
    flat[2 * index] = x;
    flat[2 * index + 1] = -y;
  });
  let detail: Style[] | undefined;
  return styledFeature(new LineString(flat, "XY"), (_, resolution) =>
    resolution > DISTANT && crowded()
      ? (line.loaded ? FROM_LAYER.clicked : FINISHED.tracked)[1]
      : (detail ??= styles(line)),
  );
}

/** A direction square to the line's end and mostly upwards or to the right, so that a label hides no road ahead. */
function aside(points: Pixel[]): number[] {
  const [[x0, y0], [x1, y1]] = [points.at(-4) ?? points[0], points.at(-1)!];
  const [x, y] = [y1 - y0, x0 - x1].map((value) => value / (Math.hypot(x1 - x0, y1 - y0) || 1));
  return x > y ? [x, y] : [-x, -y];
}

export class Drawing {
  readonly classes = new Set<string>();
  private lines = new Map<number, { line: Line; drawn: Feature | null }>();
  private finished: VectorSource;
  private active: VectorSource;
  private map: Workspace["map"];

  constructor({ map, glass, connection }: Workspace) {
    this.finished = vectors(map, { zIndex: 4, many: true, className: "of-roads" });
    this.active = vectors(glass, { zIndex: 7, className: "of-roads" });
    this.map = map;
    map.on("moveend", () => this.active.changed());
    connection.onUpdate((update) => this.update(update));
  }

  line(number: number | null): Line | undefined {
    return number === null ? undefined : this.lines.get(number)?.line;
  }

  /** Draw the line that is being traced, or as much of it as has run so far. */
  showActive(active: Line | undefined, reason: StopReason | null, count = Infinity): void {
    this.active.clear();
    if (!active) return;
    const points = active.points.slice(0, count);
    this.active.addFeature(styledFeature(new MultiPoint(points.map(toMap)), styles({ ...active, points })));
    if (reason && points.length === active.points.length) {
      const { color, label } = REASONS[reason];
      const tip = points.at(-1)!;
      this.active.addFeature(
        styledFeature(spot(tip), () => ring(color, 8, label, labelSide(this.map, tip, aside(points)))),
      );
    }
  }

  private update({ whole, lines, removed }: Update): void {
    if (whole) this.lines.clear();
    const gone = [...removed, ...lines.map((each) => each.number)].flatMap(
      (number) => this.lines.get(number)?.drawn ?? [],
    );
    if (whole) this.finished.clear(true);
    else if (gone.length) this.finished.removeFeatures(gone);
    for (const number of removed) this.lines.delete(number);
    for (const each of lines) {
      this.lines.set(each.number, {
        line: each,
        drawn: each.finished ? feature(each, () => this.lines.size > CROWD) : null,
      });
      this.classes.add(each.kind);
    }
    const added = lines.flatMap((each) => this.lines.get(each.number)!.drawn ?? []);
    if (added.length) this.finished.addFeatures(added);
  }
}
