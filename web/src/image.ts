/** The image as a map, in its own pixel grid. */

import Map from "ol/Map";
import View from "ol/View";
import Zoom from "ol/control/Zoom";
import type { Coordinate } from "ol/coordinate";
import { defaults as interactions } from "ol/interaction/defaults";
import TileLayer from "ol/layer/Tile";
import Projection from "ol/proj/Projection";
import ImageTile from "ol/source/ImageTile";
import TileGrid from "ol/tilegrid/TileGrid";
import type { ImageFacts, Pixel } from "./api";

// OpenLayers has y up.
export const toMap = ([x, y]: Pixel): Coordinate => [x, -y];
export const toPixel = ([x, y]: Coordinate): Pixel => [x, -y];

const extentOf = (image: ImageFacts) => [0, -image.height, image.width, 0];

export function imageMap(target: HTMLElement, image: ImageFacts): Map {
  const extent = extentOf(image);
  const projection = new Projection({ code: "pixels", units: "pixels", extent });
  const resolutions = Array.from({ length: image.coarsest + 1 }, (_, z) => 2 ** (image.coarsest - z));
  const source = new ImageTile({
    projection,
    tileGrid: new TileGrid({ extent, origin: [0, 0], resolutions, tileSize: image.tile }),
    url: (z, x, y) => `api/tiles/${image.coarsest - z}/${x}/${y}`,
    zDirection: -1, // between two levels, the sharper
    transition: 0,
  });
  const map = new Map({
    target,
    layers: [new TileLayer({ source, preload: image.whole_view ? 1 : 0 })],
    view: new View({
      projection,
      extent,
      constrainOnlyCenter: true,
      enableRotation: false,
      maxResolution: resolutions[0],
      minResolution: 1 / 32,
    }),
    controls: [new Zoom()],
    interactions: interactions({ doubleClickZoom: false, shiftDragZoom: false }),
    keyboardEventTarget: document,
    maxTilesLoading: 4, // of the browser's six connections, leave some for clicks
    moveTolerance: 4,
  });
  fit(map, image);
  return map;
}

export function fit(map: Map, image: ImageFacts): void {
  map.getView().fit(extentOf(image), { padding: [12, 12, 12, 12], minResolution: image.whole_view ? 0.25 : 0 });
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
