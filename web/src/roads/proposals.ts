/** Roads that the server offers for the view. None is a line until it is accepted. */

import type Map from "ol/Map";
import { Point } from "ol/geom";
import type VectorSource from "ol/source/Vector";
import { type Pointer, post, type Schemas } from "../shared/api";
import type { Connection } from "../shared/connection";
import { corners, toMap } from "../shared/image";
import { onKey } from "../shared/keys";
import { latestOnly, path, styledFeature, vectors } from "../shared/layers";
import { element, report } from "../shared/panel";
import { line, PREVIEW, PROPOSED, ring } from "../shared/styles";
import type { Workspace } from "../shared/workspace";

type Proposal = Schemas["Proposal"];

const SURE = line(PROPOSED, 2.5, [7, 5]);
const DOUBTFUL = line(PROPOSED, 1.25, [1, 5]);
const HELP = "Click a road or press A to accept it; right-click or press X to reject it.";

export class Proposals {
  private mode = element<HTMLSelectElement>("propose");
  private least = element<HTMLInputElement>("confidence");
  private shown: VectorSource;
  private pointed: VectorSource;
  private roads: Proposal[] = [];
  private map: Map;
  private connection: Connection;
  private asked = 0;
  private ask = latestOnly(() => this.load(), element("proposals"), report);

  constructor({ map, glass, connection, toolbox }: Workspace) {
    this.map = map;
    this.connection = connection;
    this.shown = vectors(map, { zIndex: 5, many: true, className: "of-roads" });
    this.pointed = vectors(glass, { zIndex: 8 });
    connection.onUpdate(() => this.refresh());
    onKey(
      "p",
      () => {
        toolbox.take("trace");
        this.nextMode();
      },
      "roads",
    );
    map.on("moveend", () => this.refresh());
    this.mode.addEventListener("change", () => {
      toolbox.take("trace");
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
    this.asked++;
    if (this.mode.value === "none") this.roads = [];
    else this.ask();
    this.draw();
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
      styledFeature(path(road.points), line(PROPOSED, 4)),
      styledFeature(new Point([x, y]), ring(PREVIEW, 4, `Accept (${Math.round(100 * road.confidence)}%)`)),
    ]);
    return road;
  }

  /** Returns whether there was a proposal under the pointer. */
  decide(action: "accept" | "reject", pointer: Pointer | null): boolean {
    const road = this.pointAt(pointer);
    if (!road) return false;
    if (action === "accept") void this.connection.act("accept", { roads: [road.points] });
    else void this.connection.act("reject", { road: road.points });
    this.drop([road]);
    return true;
  }

  acceptAll(): void {
    const roads = this.offered().filter((road) => this.isSure(road));
    if (roads.length) void this.connection.act("accept", { roads: roads.map((road) => road.points) });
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

  private async load(): Promise<void> {
    const help = element("proposals-help");
    const asked = this.asked;
    if (!this.roads.length) help.textContent = "Looking for roads…";
    const offer = await post("proposals", { corners: corners(this.map) });
    if (asked !== this.asked) return;
    this.roads = offer.roads;
    const none = this.mode.value === "side" ? "No side roads leave the lines in view." : "No more roads in view.";
    help.textContent = offer.too_wide ? "Zoom in to see proposals." : this.offered().length ? HELP : none;
    this.draw();
  }

  private draw(): void {
    this.shown.clear();
    this.pointed.clear();
    const features = this.offered().map((road) => {
      const feature = styledFeature(path(road.points), this.isSure(road) ? SURE : DOUBTFUL);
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
