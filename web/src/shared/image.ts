/** The image as a map, in its own pixel grid. */

import Map from "ol/Map";
import View from "ol/View";
import Zoom from "ol/control/Zoom";
import type { Coordinate } from "ol/coordinate";
import { boundingExtent } from "ol/extent";
import { defaults as interactions } from "ol/interaction/defaults";
import TileLayer from "ol/layer/Tile";
import Projection from "ol/proj/Projection";
import ImageTile from "ol/source/ImageTile";
import TileGrid from "ol/tilegrid/TileGrid";
import { address, type ImageFacts, type Pixel } from "./api";

// OpenLayers has y up.
export const toMap = ([x, y]: Pixel): Coordinate => [x, -y];
export const toPixel = ([x, y]: Coordinate): Pixel => [x, -y];

const extentOf = (image: ImageFacts) => [0, -image.height, image.width, 0];

export const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const resolutionsOf = (image: ImageFacts) =>
  Array.from({ length: image.coarsest + 1 }, (_, z) => 2 ** (image.coarsest - z));

const REFILL = 1000; // ms

/** Tiles that the server has not finished are fetched again. The old ones show until the new have come. */
class Tiles extends ImageTile {
  private refills = 0;
  private waiting = false;

  constructor(image: ImageFacts, projection: Projection, query: [string, string][] = [], route = "tiles") {
    super({
      projection,
      tileGrid: new TileGrid({
        extent: extentOf(image),
        origin: [0, 0],
        resolutions: resolutionsOf(image),
        tileSize: image.tile,
      }),
      loader: async (z, x, y, { signal }) => {
        const response = await fetch(address(`${route}/${image.coarsest - z}/${x}/${y}`, query), { signal });
        if (response.headers.has("Unfinished")) this.refill();
        return createImageBitmap(await response.blob());
      },
      zDirection: -1, // between two levels, the sharper
      transition: 0,
    });
  }

  private refill(): void {
    if (this.waiting) return;
    this.waiting = true;
    setTimeout(() => {
      this.waiting = false;
      this.setKey(`refill ${++this.refills}`);
    }, REFILL);
  }
}

export function imageMap(target: HTMLElement, image: ImageFacts): Map {
  const [extent, resolutions] = [extentOf(image), resolutionsOf(image)];
  const projection = new Projection({ code: "pixels", units: "pixels", extent });
  const map = new Map({
    target,
    layers: [new TileLayer({ source: new Tiles(image, projection), preload: 1, className: "photo" })],
    view: new View({
      projection,
      extent,
      constrainOnlyCenter: true,
      enableRotation: false,
      maxResolution: resolutions[0],
      minResolution: 1 / 32,
    }),
    controls: [new Zoom()],
    interactions: interactions({
      doubleClickZoom: false,
      shiftDragZoom: false,
      dragPan: false,
      keyboard: false,
      altShiftDragRotate: false,
    }),
    maxTilesLoading: 4, // of the browser's six connections, leave some for clicks
    moveTolerance: 4,
  });
  fit(map, image);
  return map;
}

/** A clear map over the other, for what changes often: any change in a map redraws all its layers. */
export function glassOver(map: Map, target: HTMLElement): Map {
  return new Map({ target, view: map.getView(), controls: [], interactions: [] });
}

/** The later image, in a map that moves with the other. */
export function laterMap(map: Map, target: HTMLElement, image: ImageFacts): Map {
  const source = new Tiles(image, map.getView().getProjection(), [], "later-tiles");
  const layers = [new TileLayer({ source, maxResolution: 16 })];
  return new Map({ target, layers, view: map.getView(), controls: [] });
}

export function showBands(map: Map, image: ImageFacts, bands: string[]): void {
  const query = bands.map((band): [string, string] => ["band", band]);
  (map.getLayers().item(0) as TileLayer).setSource(new Tiles(image, map.getView().getProjection(), query));
}

const LABEL_ROOM = [170, 36]; // screen pixels that a label may reach from its point

/** The direction on the screen for a point's label: `side`, unless the window's edge would cut it off there. */
export function labelSide(map: Map, point: Pixel, side = [0, -1]): number[] {
  const [view, size, place] = [map.getView(), map.getSize()!, toMap(point)];
  const [x, y] = [1, -1].map((way, axis) => {
    const fromMiddle = (way * (place[axis] - view.getCenter()![axis])) / view.getResolution()!;
    return Math.abs(fromMiddle) > size[axis] / 2 - LABEL_ROOM[axis] ? -Math.sign(fromMiddle) : 0;
  });
  return x || y ? [x || side[0], y || side[1] || -1] : side;
}

export function corners(map: Map): [Pixel, Pixel] {
  const [left, bottom, right, top] = map.getView().calculateExtent(map.getSize()); // other maps share the view
  return [toPixel([left, top]), toPixel([right, bottom])];
}

/** Show these points, no closer than a resolution: by default, the present one. */
export function goTo(map: Map, points: Pixel[], minResolution = map.getView().getResolution()): void {
  const options = {
    size: map.getSize(),
    padding: [90, 90, 90, 90],
    minResolution,
    duration: reducedMotion.matches ? 0 : 300,
  };
  map.getView().fit(boundingExtent(points.map(toMap)), options);
}

export function fit(map: Map, image: ImageFacts): void {
  map.getView().fit(extentOf(image), { size: map.getSize(), padding: [12, 12, 12, 12], minResolution: 0.25 });
}

/** Keep the view in the address, so that a reload comes back to it. Returns whether there was one. */
export function rememberView(map: Map): boolean {
  const view = map.getView();
  const saved = location.hash.slice(1).split(",").map(Number);
  const known = saved.length === 3 && saved.every(Number.isFinite) && saved[2] > 0;
  if (known) {
    view.setCenter(toMap([saved[0], saved[1]]));
    view.setResolution(saved[2]);
  }
  map.on("moveend", () => {
    const place = [...toPixel(view.getCenter()!), view.getResolution()!];
    history.replaceState(null, "", `#${place.map((value) => Number(value.toFixed(5))).join(",")}`);
  });
  return known;
}
