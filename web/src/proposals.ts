/** Roads that the server offers for the view. None is a line until it is accepted. */

import type Map from "ol/Map";
import { Point } from "ol/geom";
import type VectorSource from "ol/source/Vector";
import { ask, type Offer, type Pointer, type Proposal } from "./api";
import type { Connection } from "./connection";
import { overlay, path, styled } from "./drawing";
import { toMap, toPixel } from "./image";
import { element, report } from "./panel";
import { line, PREVIEW, PROPOSED, ring } from "./styles";

const SURE = line(PROPOSED, 2.5, [7, 5]);
const DOUBTFUL = line(PROPOSED, 1.25, [1, 5]);
const HELP = "Click a road or press A to accept it; right-click or press X to reject it.";

export class Proposals {
  private mode = element<HTMLSelectElement>("propose");
  private least = element<HTMLInputElement>("confidence");
  private shown: VectorSource;
  private pointed: VectorSource;
  private roads: Proposal[] = [];
  private asking = false;
  private stale = false;

  constructor(
    private map: Map,
    private connection: Connection,
  ) {
    [this.shown, this.pointed] = [overlay(map, false), overlay(map)];
    map.on("moveend", () => this.refresh());
    this.mode.addEventListener("change", () => {
      element("map").focus();
      this.refresh();
    });
    this.least.addEventListener("input", () => this.draw());
    element("accept-all").addEventListener("click", () => this.acceptAll());
    this.draw();
  }

  nextMode(): void {
    this.mode.selectedIndex = (this.mode.selectedIndex + 1) % this.mode.length;
    this.refresh();
  }

  refresh(): void {
    element("proposals").hidden = this.mode.value === "none";
    this.stale = this.mode.value !== "none";
    if (!this.stale) this.roads = [];
    this.draw();
    if (!this.asking) this.ask().catch(report);
  }

  /** Highlight the proposal under the pointer, and return it. */
  pointAt(pointer: Pointer | null): Proposal | undefined {
    this.pointed.clear();
    if (!pointer) return;
    const at = toMap(pointer.point);
    const nearest = this.shown.getClosestFeatureToCoordinate(at);
    const [x, y] = nearest?.getGeometry()!.getClosestPoint(at) ?? [Infinity, Infinity];
    if (!nearest || Math.hypot(x - at[0], y - at[1]) > pointer.reach) return;
    const road = nearest.get("road") as Proposal;
    this.pointed.addFeatures([
      styled(path(road.points), line(PROPOSED, 4)),
      styled(new Point([x, y]), ring(PREVIEW, 4, `Accept (${Math.round(100 * road.confidence)}%)`)),
    ]);
    return road;
  }

  /** Returns whether there was a proposal under the pointer. */
  decide(action: "accept" | "reject", pointer: Pointer | null): boolean {
    const road = this.pointAt(pointer);
    if (!road) return false;
    this.connection.act(action, action === "accept" ? { roads: [road.points] } : { road: road.points });
    this.drop([road]);
    return true;
  }

  acceptAll(): void {
    const roads = this.offered().filter((road) => this.isSure(road));
    if (roads.length) this.connection.act("accept", { roads: roads.map((road) => road.points) });
    this.drop(roads);
  }

  private drop(roads: Proposal[]): void {
    this.roads = this.roads.filter((road) => !roads.includes(road));
    void this.connection.settled().then(() => this.refresh());
    this.draw();
  }

  private offered(): Proposal[] {
    return this.roads.filter((road) => road.side_road || this.mode.value === "all");
  }

  private isSure(road: Proposal): boolean {
    return Math.round(100 * road.confidence) >= this.least.valueAsNumber;
  }

  private async ask(): Promise<void> {
    const help = element("proposals-help");
    this.asking = true;
    element("proposals").setAttribute("aria-busy", "true");
    try {
      while (this.stale) {
        this.stale = false;
        if (!this.roads.length) help.textContent = "Looking for roads…";
        const [left, bottom, right, top] = this.map.getView().calculateExtent();
        const offer = await ask<Offer>("proposals", { corners: [toPixel([left, top]), toPixel([right, bottom])] });
        if (this.stale || this.mode.value === "none") continue;
        this.roads = offer.roads;
        const none = this.mode.value === "side" ? "No side roads leave the lines in view." : "No more roads in view.";
        help.textContent = offer.too_wide ? "Zoom in to see proposals." : this.offered().length ? HELP : none;
        this.draw();
      }
    } finally {
      this.asking = false;
      element("proposals").setAttribute("aria-busy", "false");
    }
  }

  private draw(): void {
    this.shown.clear();
    this.pointed.clear();
    const features = this.offered().map((road) => {
      const feature = styled(path(road.points), this.isSure(road) ? SURE : DOUBTFUL);
      feature.set("road", road);
      return feature;
    });
    this.shown.addFeatures(features);
    const count = this.offered().filter((road) => this.isSure(road)).length;
    const button = element("accept-all");
    button.textContent = `Accept ${count} of ${this.least.value}% or more`;
    button.disabled = !count;
  }
}
