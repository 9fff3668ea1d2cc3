/** Shows a run as it goes, and keeps its tip in view. */

import type Map from "ol/Map";
import { type Line, Mark, type StopReason } from "../shared/api";
import { reducedMotion, toMap } from "../shared/image";
import { path } from "../shared/layers";
import type { Drawing } from "./drawing";

const MARGIN = 0.14; // of the view: a tip nearer to its side than this has too little road ahead of it

export class Follower {
  private frame = 0;

  constructor(
    private map: Map,
    private drawing: Drawing,
  ) {}

  show(line: Line | undefined, reason: StopReason | null): void {
    cancelAnimationFrame(this.frame);
    this.drawing.showActive(line, reason);
  }

  run(line: Line, reason: StopReason | null): void {
    const first = line.marks.lastIndexOf(Mark.click) + 1;
    const onScreen = path(line.points.slice(first - 1)).getLength() / this.map.getView().getResolution()!;
    const duration = reducedMotion.matches ? 0 : Math.min(150 + 0.6 * onScreen, 700);
    const began = performance.now();
    const step = () => {
      const share = duration ? Math.min((performance.now() - began) / duration, 1) : 1;
      this.drawing.showActive(line, reason, Math.ceil(first + share * (line.points.length - first)));
      if (share < 1) this.frame = requestAnimationFrame(step);
    };
    cancelAnimationFrame(this.frame);
    step();
    if (first < line.points.length) this.bringIntoView(line, reason === "edge" ? 0.02 : MARGIN, duration);
  }

  /** Pan, if the tip is within `margin` of the view's side, so that most of the view lies ahead of it. */
  bringIntoView(line: Line, margin: number, duration: number): void {
    const view = this.map.getView();
    const size = this.map.getSize()!.map((side) => side * view.getResolution()!);
    const [tip, centre] = [toMap(line.points.at(-1)!), view.getCenter()!];
    const offsets = tip.map((value, axis) => (value - centre[axis]) / size[axis]);
    const farthest = Math.max(...offsets.map(Math.abs));
    if (farthest <= 0.5 - margin) return;
    const lead = margin < MARGIN ? -0.25 : 0.08;
    const [left, bottom, right, top] = view.getProjection().getExtent();
    const center = [
      [left, right],
      [bottom, top],
    ].map(([low, high], axis) => {
      // Show no more empty space beyond the image than is needed to see its edge.
      const half = Math.min(0.42 * size[axis], (high - low) / 2);
      const wanted = tip[axis] + (lead * offsets[axis] * size[axis]) / farthest;
      return Math.min(Math.max(wanted, low + half), high - half);
    });
    view.cancelAnimations();
    view.animate({ center, duration: reducedMotion.matches ? 0 : Math.max(duration, 300) });
  }
}
