/** The selected line: its vertices and direction on the map, and its fields in the panel. */

import type VectorSource from "ol/source/Vector";
import type { Line } from "../shared/api";
import { spot, styledFeature, vectors } from "../shared/layers";
import { element, createElement, onClick } from "../shared/panel";
import { selectedFeatures } from "../shared/reshaping";
import { arrow } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import type { Drawing } from "./drawing";

const edited = (field: HTMLInputElement) => field.value !== field.defaultValue;

export class Selection {
  private number: number | null = null;
  private shown: VectorSource;
  private fields = [element<HTMLInputElement>("line-name"), element<HTMLInputElement>("line-class")];

  constructor(
    private workspace: Workspace,
    private drawing: Drawing,
  ) {
    const { map, connection, toolbox } = workspace;
    this.shown = vectors(map, { zIndex: 6, className: "of-roads" });
    connection.onUpdate(() => this.show());
    toolbox.onChange(() => toolbox.name === "trace" && this.select(null));
    onClick("reverse", () => connection.act("reverse", { line: this.number! }));
    const form = element("selection");
    form.addEventListener("change", () => this.save());
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.save();
      element("map").focus();
    });
    form.addEventListener("keydown", ({ key }) => {
      if (key !== "Escape") return;
      this.fill();
      element("map").focus();
    });
    addEventListener("pagehide", () => this.save());
  }

  get line(): Line | undefined {
    return this.drawing.line(this.number);
  }

  select(number: number | null): void {
    this.save();
    this.number = number;
    this.fill();
    this.show();
    this.workspace.toolbox.say();
  }

  /** Only what was typed here is sent, since another tab may have changed the rest. */
  private save(): void {
    const typed = this.fields.filter(edited).map((field) => ({ field, before: field.defaultValue, text: field.value }));
    if (!this.line || !typed.length) return;
    const line = this.line.number;
    const [name, kind] = this.fields.map((field) => (edited(field) ? field.value : undefined));
    for (const { field, text } of typed) field.defaultValue = text;
    void this.workspace.connection.act("describe", { line, name, kind }).then((saved) => {
      if (line !== this.number) return;
      // What could not be saved stays, marked, for Enter to try again.
      for (const { field, before, text } of typed) {
        field.ariaInvalid = saved ? null : "true";
        if (!saved) [field.defaultValue, field.value] = [before, text];
      }
    });
  }

  private fill(fields = this.fields): void {
    const texts = [this.line?.name ?? "", this.line?.kind ?? ""];
    for (const field of fields) {
      const text = texts[this.fields.indexOf(field)];
      field.ariaInvalid = null;
      if (field.value !== text) field.value = text;
      field.defaultValue = field.value;
    }
  }

  private show(): void {
    const chosen = this.line && this.line.points.length > 1 ? this.line : undefined;
    this.shown.clear();
    element("selection").hidden = !chosen;
    if (!chosen) {
      this.number = null;
      return;
    }
    this.fill(this.fields.filter((field) => !edited(field)));
    element("classes").replaceChildren(
      ...[...this.drawing.classes]
        .filter(Boolean)
        .sort()
        .slice(0, 50)
        .map((value) => createElement("option", { value })),
    );
    const { points } = chosen;
    const [[x0, y0], [x1, y1]] = points.slice(-2);
    this.shown.addFeatures([
      ...selectedFeatures([points]),
      styledFeature(spot(points.at(-1)!), arrow(Math.atan2(x1 - x0, y0 - y1))),
    ]);
  }
}
