/** How lines and markers look. All have a dark casing, to show on any ground. */

import { Circle, Fill, Stroke, Style, Text } from "ol/style";

export const CLICKED = "#ffd400";
export const TRACKED = "#00e5ff";
export const DROPPED = "#ff4d5e";
export const PROPOSED = "#ff7bf2";
export const PREVIEW = "#ffffff";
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

/** `side` is the direction on the screen in which the label lies. */
export function ring(color: string, radius: number, label?: string, side = [0, -1]): Style[] {
  const circle = (stroke: Stroke) => new Style({ image: new Circle({ radius, stroke }), zIndex: 3 });
  const text = new Text({
    text: label,
    font: "600 13px system-ui, sans-serif",
    textAlign: side[0] > 0.5 ? "left" : side[0] < -0.5 ? "right" : "center",
    offsetX: side[0] * (radius + 8),
    offsetY: side[1] * (radius + 13),
    fill: new Fill({ color }),
    stroke: new Stroke({ color: "#000", width: 4 }),
  });
  return [
    circle(new Stroke({ color: CASING, width: 4.5 })),
    circle(new Stroke({ color, width: 2.5 })),
    new Style({ text, zIndex: 4 }),
  ];
}
