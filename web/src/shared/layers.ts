/** Layers of shapes over the image, and the features that go in them. */

import Feature from "ol/Feature";
import type Map from "ol/Map";
import { type Geometry, LineString, MultiPolygon, Point } from "ol/geom";
import VectorLayer from "ol/layer/Vector";
import VectorImageLayer from "ol/layer/VectorImage";
import VectorSource from "ol/source/Vector";
import type { StyleLike } from "ol/style/Style";
import type { Pixel } from "./api";
import { toMap } from "./image";

export function styledFeature(geometry: Geometry, style: StyleLike): Feature {
  const feature = new Feature(geometry);
  feature.setStyle(style);
  return feature;
}

export const path = (points: Pixel[]) => new LineString(points.map(toMap));
export const spot = (point: Pixel) => new Point(toMap(point));
export const area = (polygons: Pixel[][][]) =>
  new MultiPolygon(polygons.map((rings) => rings.map((ring) => ring.map(toMap))));

/** The corners of the box that a drag spans. */
export function rectangle(points: Pixel[]): Pixel[] {
  const [[x0, y0], [x1, y1]] = [points[0], points.at(-1)!];
  return [
    [x0, y0],
    [x1, y0],
    [x1, y1],
    [x0, y1],
  ];
}

interface Options {
  zIndex: number;
  /** For thousands of shapes: they are drawn once into a picture, and not again for each move of the pointer. */
  many?: boolean;
  /** The CSS class that says in which mode it shows. */
  className?: string;
  opacity?: number;
}

/** Any change of a source repaints its whole map, so clearing an empty one must be none. */
class Shapes extends VectorSource {
  override clear(fast?: boolean): void {
    if (!this.isEmpty()) super.clear(fast);
  }
}

export function vectors(map: Map, { many, className = "", ...options }: Options): VectorSource {
  const source = new Shapes();
  const shared = { source, className: `drawn ${className}`, visible: false, ...options };
  const moving = { updateWhileAnimating: true, updateWhileInteracting: true };
  const layer = many ? new VectorImageLayer(shared) : new VectorLayer({ ...shared, ...moving });
  source.on("change", () => layer.setVisible(!source.isEmpty())); // even a blank canvas costs time in each frame
  map.addLayer(layer);
  return source;
}

/** Runs a task when asked, but never twice at once: asking meanwhile runs it once more. */
export function latestOnly(task: () => Promise<void>, busy: HTMLElement, failed: (error: unknown) => void): () => void {
  let running = false;
  let stale = false;
  const run = async () => {
    running = true;
    busy.setAttribute("aria-busy", "true");
    while (stale) {
      stale = false;
      await task().catch(failed);
    }
    running = false;
    busy.setAttribute("aria-busy", "false");
  };
  return () => {
    stale = true;
    if (!running) void run();
  };
}
