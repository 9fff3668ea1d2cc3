/**
 * How lines and markers look. All have a dark casing, to show on any ground. No two kinds differ by red against green
 * alone: those that are seen together differ in lightness, in blue against yellow, or in their dashes.
 */

import { Circle, Fill, RegularShape, Stroke, Style, Text } from "ol/style";
import type { Options } from "ol/style/Text";
import type { Schemas } from "./api";

export const CLICKED = "#ffd400";
export const TRACKED = "#00e5ff";
export const LOADED = "#f2f2f2";
export const SELECTED = "#4d8dff";
export const DROPPED = "#ff4d2e";
export const PROPOSED = "#ff7bf2";
export const PREVIEW = "#ffffff";
export const BACKGROUND = "#1f6dff";
const CASING = "rgba(0, 0, 0, 0.6)";

export function line(color: string, width: number, lineDash?: number[]): Style[] {
  return [
    new Style({ stroke: new Stroke({ color: CASING, width: width + 2, lineDash }) }),
    new Style({ stroke: new Stroke({ color, width, lineDash }), zIndex: 1 }),
  ];
}

export function dot(color: string, radius: number): Style {
  const image = new Circle({ radius, fill: new Fill({ color }), stroke: new Stroke({ color: "#000", width: 1 }) });
  return new Style({ image, zIndex: 2 });
}

function caption(text: string | undefined, color: string, options: Options = {}): Text {
  const [fill, stroke] = [new Fill({ color }), new Stroke({ color: "#000", width: 4 })];
  return new Text({ text, font: "600 13px system-ui, sans-serif", fill, stroke, ...options });
}

/** `side` is the direction on the screen in which the label lies. */
export function ring(color: string, radius: number, label?: string, side = [0, -1]): Style[] {
  const circle = (stroke: Stroke) => new Style({ image: new Circle({ radius, stroke }), zIndex: 3 });
  const text = caption(label, color, {
    textAlign: side[0] > 0.5 ? "left" : side[0] < -0.5 ? "right" : "center",
    offsetX: side[0] * (radius + 8),
    offsetY: side[1] * (radius + 13),
  });
  return [
    circle(new Stroke({ color: CASING, width: 4.5 })),
    circle(new Stroke({ color, width: 2.5 })),
    new Style({ text, zIndex: 4 }),
  ];
}

function marker(points: number, radius: number, color: string, angle: number): Style {
  const stroke = new Stroke({ color: "#000", width: 1 });
  return new Style({
    image: new RegularShape({ points, radius, angle, fill: new Fill({ color }), stroke }),
    zIndex: 3,
  });
}

export const HANDLE = marker(4, 4.5, "#fff", Math.PI / 4);
export const BRIDGE = marker(4, 7, "#b49cff", 0);
export const CROWN = [new Style({ fill: new Fill({ color: "#ffffff30" }) }), ...line(PREVIEW, 1.5)];
export const ownPolygon = (color: string) => [
  new Style({ fill: new Fill({ color: `${color}40` }) }),
  ...line(color, 2.5),
];
export const ward = (name: string) => [...line(SELECTED, 2, [10, 6]), new Style({ text: caption(name, PREVIEW) })];
export const arrow = (angle: number) => marker(3, 9, SELECTED, angle);
export const brushStyle = (color: string, width: number) =>
  new Style({ stroke: new Stroke({ color: `${color}aa`, width }) });

/** Later paint lies over earlier, as it does in what is taught. `cased` sets it off from an overlay of its colour. */
export function label(kind: Schemas["Label"]["kind"], number: number, color: string, cased: boolean): Style | Style[] {
  if (kind === "plot") return line(PREVIEW, 2, [10, 6]);
  const casing = (width: number) => (cased ? new Stroke({ color: PREVIEW, width }) : undefined);
  if (kind !== "object") return new Style({ fill: new Fill({ color }), stroke: casing(1.5), zIndex: number });
  return [
    new Style({ fill: new Fill({ color: `${color}40` }), stroke: casing(5), zIndex: 1e9 }),
    new Style({ stroke: new Stroke({ color, width: 2.5 }), zIndex: 1e9 + 1 }),
  ];
}

/** Four ticks that point at a spot, and leave it bare. */
export const sight = [0, 1, 2, 3].map((quarter) => {
  const image = new RegularShape({
    points: 3,
    radius: 10,
    scale: [0.6, 1.2],
    rotation: (quarter * Math.PI) / 2,
    displacement: [0, -17],
    fill: new Fill({ color: CLICKED }),
    stroke: new Stroke({ color: "#000", width: 1.5 }),
  });
  return new Style({ image });
});
