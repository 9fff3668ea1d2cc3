/** The lines, the preview and the markers on the map. */

import Feature from "ol/Feature";
import type OlMap from "ol/Map";
import { type Geometry, LineString, MultiLineString, MultiPoint, Point } from "ol/geom";
import VectorLayer from "ol/layer/Vector";
import VectorSource from "ol/source/Vector";
import type { StyleLike } from "ol/style/Style";
import { type Hover, type Line, Mark, type Pixel, type StopReason, type Update } from "./api";
import { toMap } from "./image";
import { REASONS } from "./reasons";
import { CLICKED, dot, DROPPED, line, PREVIEW, ring, TRACKED } from "./styles";

const FINISHED = { clicked: line(CLICKED, 1.75), tracked: line(TRACKED, 1.75), dot: dot("#fff", 2.5) };
const ACTIVE = { clicked: line(CLICKED, 3), tracked: line(TRACKED, 3), dot: dot(CLICKED, 4.5) };
const HOVER_LABELS = { start: undefined, extend: undefined, resume: "Continue this line", cut: "Cut back to here" };

export function styled(geometry: Geometry, style: StyleLike): Feature {
  const feature = new Feature(geometry);
  feature.setStyle(style);
  return feature;
}

export const path = (points: Pixel[]) => new LineString(points.map(toMap));

export function overlay(map: OlMap, whileMoving = true): VectorSource {
  const source = new VectorSource();
  map.addLayer(new VectorLayer({ source, updateWhileAnimating: whileMoving, updateWhileInteracting: whileMoving }));
  return source;
}

function features({ points, marks, finished }: Line): Feature[] {
  const look = finished ? FINISHED : ACTIVE;
  const [clicked, tracked]: Pixel[][][] = [[], []];
  for (let index = 1; index < points.length; index++) {
    const parts = marks[index] === Mark.run ? tracked : clicked;
    if (parts.at(-1)?.at(-1) !== points[index - 1]) parts.push([points[index - 1]]);
    parts.at(-1)!.push(points[index]);
  }
  const dots = finished ? [points[0], points.at(-1)!] : points.filter((_, index) => marks[index] === Mark.click);
  return [
    ...(clicked.length ? [styled(new MultiLineString(clicked.map(path)), look.clicked)] : []),
    ...(tracked.length ? [styled(new MultiLineString(tracked.map(path)), look.tracked)] : []),
    styled(new MultiPoint(dots.map(toMap)), look.dot),
  ];
}

/** A direction square to the line's end and mostly upwards or to the right, so that a label hides no road ahead. */
function aside(points: Pixel[]): number[] {
  const [[x0, y0], [x1, y1]] = [points.at(-4) ?? points[0], points.at(-1)!];
  const [x, y] = [y1 - y0, x0 - x1].map((value) => value / (Math.hypot(x1 - x0, y1 - y0) || 1));
  return x > y ? [x, y] : [-x, -y];
}

export class Drawing {
  private lines = new Map<number, { line: Line; features: Feature[] }>();
  private finished: VectorSource;
  private active: VectorSource;
  private hovered: VectorSource;
  private hints: VectorSource;

  constructor(private map: OlMap) {
    // Thousands of finished lines would be slow to draw anew for each frame of a pan.
    this.finished = overlay(map, false);
    [this.active, this.hovered, this.hints] = [overlay(map), overlay(map), overlay(map)];
  }

  line(number: number | null): Line | undefined {
    return number === null ? undefined : this.lines.get(number)?.line;
  }

  update({ whole, lines, removed }: Update): void {
    for (const number of whole ? [...this.lines.keys()] : [...removed, ...lines.map((each) => each.number)]) {
      this.finished.removeFeatures(this.lines.get(number)?.features ?? []);
      this.lines.delete(number);
    }
    for (const each of lines) this.lines.set(each.number, { line: each, features: each.finished ? features(each) : [] });
    this.finished.addFeatures(lines.flatMap((each) => this.lines.get(each.number)!.features));
  }

  /** Draw the line that is being traced, or as much of it as has run so far. */
  showActive(active: Line | undefined, reason: StopReason | null, count = Infinity): void {
    this.active.clear();
    if (!active) return;
    const points = active.points.slice(0, count);
    this.active.addFeatures(features({ ...active, points }));
    if (reason && points.length === active.points.length) {
      const { color, label } = REASONS[reason];
      this.active.addFeature(styled(new Point(toMap(points.at(-1)!)), ring(color, 8, label, aside(points))));
    }
  }

  showHover(hover: Hover | null, erasing: boolean): void {
    this.hovered.clear();
    if (!hover) return;
    const add = (points: Pixel[] | undefined, style: StyleLike) => {
      if (points && points.length > 1) this.hovered.addFeature(styled(path(points), style));
    };
    if (erasing) return add(this.line(hover.line)?.points, line(DROPPED, 4));
    if (hover.kind === "start") add(this.line(hover.line)?.points, line(PREVIEW, 2.5));
    add(hover.dropped, line(DROPPED, 3.5));
    add(hover.added, line(PREVIEW, 2, [5, 6]));
    if (hover.line !== null || hover.kind === "cut") {
      const marker = ring(hover.kind === "cut" ? DROPPED : PREVIEW, 5, HOVER_LABELS[hover.kind]);
      this.hovered.addFeature(styled(new Point(toMap(hover.point)), marker));
    }
  }

  showHint(point: Pixel | null): void {
    this.hints.clear();
    if (point) this.hints.addFeature(styled(new Point(toMap(point)), ring(PREVIEW, 13, "Click here to start", [1, 0.4])));
  }

  setVisible(visible: boolean): void {
    for (const layer of this.map.getAllLayers().slice(1)) layer.setVisible(visible);
  }
}
