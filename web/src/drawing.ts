/** The lines on the map. */

import type Feature from "ol/Feature";
import { MultiLineString, MultiPoint } from "ol/geom";
import type VectorSource from "ol/source/Vector";
import type Style from "ol/style/Style";
import { type Line, Mark, type Pixel, type StopReason, type Update } from "./api";
import { toMap } from "./image";
import { spot, styled, vectors } from "./layers";
import { REASONS } from "./reasons";
import { BRIDGE, CLICKED, dot, line, LOADED, ring, TRACKED } from "./styles";
import type { Workspace } from "./workspace";

const FINISHED = { clicked: line(CLICKED, 1.75), tracked: line(TRACKED, 1.75), dot: dot("#fff", 2.5) };
const FROM_LAYER = { ...FINISHED, clicked: line(LOADED, 2) };
const ACTIVE = { clicked: line(CLICKED, 3), tracked: line(TRACKED, 3), dot: dot(CLICKED, 4.5) };
const SHORTEST_DOTTED = 40; // screen pixels; on shorter lines the dots would be all that shows

function features({ points, marks, finished, loaded, bridges }: Line): Feature[] {
  const look = finished ? (loaded ? FROM_LAYER : FINISHED) : ACTIVE;
  const [clicked, tracked]: Pixel[][][] = [[], []];
  for (let index = 1; index < points.length; index++) {
    const parts = marks[index] === Mark.run ? tracked : clicked;
    if (parts.at(-1)?.at(-1) !== points[index - 1]) parts.push([points[index - 1]]);
    parts.at(-1)!.push(points[index]);
  }
  const drawn = (parts: Pixel[][], style: Style[]) =>
    parts.length ? [styled(new MultiLineString(parts.map((part) => part.map(toMap))), style)] : [];
  const dots = finished ? [points[0], points.at(-1)!] : points.filter((_, index) => marks[index] === Mark.click);
  const span = finished ? Math.hypot(dots[0][0] - dots[1][0], dots[0][1] - dots[1][1]) : Infinity;
  return [
    ...drawn(clicked, look.clicked),
    ...drawn(tracked, look.tracked),
    styled(new MultiPoint(dots.map(toMap)), (_, resolution) =>
      span > SHORTEST_DOTTED * resolution || resolution < 1 ? look.dot : undefined,
    ),
    ...bridges.map((point) => styled(spot(point), BRIDGE)),
  ];
}

/** A direction square to the line's end and mostly upwards or to the right, so that a label hides no road ahead. */
function aside(points: Pixel[]): number[] {
  const [[x0, y0], [x1, y1]] = [points.at(-4) ?? points[0], points.at(-1)!];
  const [x, y] = [y1 - y0, x0 - x1].map((value) => value / (Math.hypot(x1 - x0, y1 - y0) || 1));
  return x > y ? [x, y] : [-x, -y];
}

export class Drawing {
  readonly classes = new Set<string>();
  private lines = new Map<number, { line: Line; features: Feature[] }>();
  private finished: VectorSource;
  private active: VectorSource;

  constructor({ map, connection }: Workspace) {
    this.finished = vectors(map, { zIndex: 4, many: true, className: "of-roads" });
    this.active = vectors(map, { zIndex: 7, className: "of-roads" });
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
    this.active.addFeatures(features({ ...active, points }));
    if (reason && points.length === active.points.length) {
      const { color, label } = REASONS[reason];
      this.active.addFeature(styled(spot(points.at(-1)!), ring(color, 8, label, aside(points))));
    }
  }

  private update({ whole, lines, removed }: Update): void {
    if (whole) this.lines.clear();
    const gone = [...removed, ...lines.map((each) => each.number)].flatMap(
      (number) => this.lines.get(number)?.features ?? [],
    );
    if (whole) this.finished.clear(true);
    else if (gone.length) this.finished.removeFeatures(gone);
    for (const number of removed) this.lines.delete(number);
    for (const each of lines) {
      this.lines.set(each.number, { line: each, features: each.finished ? features(each) : [] });
      this.classes.add(each.kind);
    }
    const added = lines.flatMap((each) => this.lines.get(each.number)!.features);
    if (added.length) this.finished.addFeatures(added);
  }
}
