/** What the tool in hand would do, drawn on a canvas that is only as large as the drawing. */

import type Feature from "ol/Feature";
import type Map from "ol/Map";
import { buffer, createEmpty, extend, getIntersection, getSize, getTopLeft, isEmpty } from "ol/extent";
import { toContext } from "ol/render";
import type Style from "ol/style/Style";

const [STROKE_ROOM, LABEL_ROOM] = [16, 220]; // screen pixels that a style may reach beyond its geometry

/** Without a GPU, a layer as large as the window takes longer to repaint than the server takes to answer a hover. */
export class Preview {
  private features: Feature[] = [];
  private canvas = Object.assign(document.createElement("canvas"), { className: "drawn preview", hidden: true });
  private due = false;

  constructor(private map: Map) {
    map.getViewport()!.append(this.canvas);
    map.on("postrender", () => this.draw());
  }

  /** Each feature needs a style or a list of styles, which draw its own geometry. */
  add(...features: Feature[]): void {
    this.features.push(...features);
    this.redraw();
  }

  clear(): void {
    this.features = [];
    this.redraw();
  }

  private redraw(): void {
    if (!this.due) queueMicrotask(() => this.draw());
    this.due = true;
  }

  private draw(): void {
    this.due = false;
    const resolution = this.map.getView().getResolution()!;
    const parts = this.features.flatMap((feature) =>
      [feature.getStyle() as Style | Style[]].flat().map((style) => ({ style, geometry: feature.getGeometry()! })),
    );
    const whole = createEmpty();
    for (const { style, geometry } of parts)
      extend(whole, buffer(geometry.getExtent(), (style.getText()?.getText() ? LABEL_ROOM : STROKE_ROOM) * resolution));
    const view = this.map.getView().calculateExtent(this.map.getSize());
    const shown = getIntersection(whole, view);
    this.canvas.hidden = isEmpty(shown);
    if (this.canvas.hidden) return;

    // On whole pixels of the screen, or the browser would blur it.
    const [[x, y], [viewX, viewY]] = [getTopLeft(shown), getTopLeft(view)];
    const [left, top] = [x - viewX, viewY - y].map((offset) => Math.floor(offset / resolution));
    this.canvas.style.translate = `${left}px ${top}px`;
    const size = getSize(shown).map((side) => Math.ceil(side / resolution) + 1);
    const context = toContext(this.canvas.getContext("2d")!, { size });
    for (const { style, geometry } of parts.sort((a, b) => (a.style.getZIndex() ?? 0) - (b.style.getZIndex() ?? 0))) {
      const onCanvas = geometry.clone();
      onCanvas.translate(-viewX - left * resolution, -viewY + top * resolution);
      onCanvas.scale(1 / resolution, -1 / resolution, [0, 0]);
      context.setStyle(style);
      context.drawGeometry(onCanvas);
    }
  }
}
