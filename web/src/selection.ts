/** The selected line: its vertices and direction on the map, and its fields in the panel. */

import { MultiPoint } from "ol/geom";
import type VectorSource from "ol/source/Vector";
import type { Line } from "./api";
import type { Drawing } from "./drawing";
import { toMap } from "./image";
import { path, spot, styled, vectors } from "./layers";
import { element, made, onClick } from "./panel";
import { arrow, HANDLE, line, SELECTED } from "./styles";
import type { Workspace } from "./workspace";

const CROWDED = 4; // screen pixels between vertices, below which they would hide the line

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

  private save(): void {
    const [name, kind] = this.fields.map((field) => field.value);
    if (!this.line || this.fields.every((field) => field.value === field.defaultValue)) return;
    const [line, before] = [this.line.number, this.fields.map((field) => field.defaultValue)];
    for (const field of this.fields) field.defaultValue = field.value;
    void this.workspace.connection.act("describe", { line, name, kind }).then((saved) => {
      if (line !== this.number) return;
      // What could not be saved stays, marked, for Enter to try again.
      this.fields.forEach((field, index) => {
        field.ariaInvalid = saved ? null : "true";
        if (!saved) [field.defaultValue, field.value] = [before[index], [name, kind][index]];
      });
    });
  }

  private fill(): void {
    [this.line?.name, this.line?.kind].forEach((text, index) => {
      this.fields[index].ariaInvalid = null;
      this.fields[index].value = text ?? "";
      this.fields[index].defaultValue = this.fields[index].value;
    });
  }

  private show(): void {
    const chosen = this.line?.finished ? this.line : undefined;
    this.shown.clear();
    element("selection").hidden = !chosen;
    if (!chosen) return void (this.number = null);
    if (!this.fields.some((field) => field === document.activeElement || field.ariaInvalid)) this.fill();
    element("classes").replaceChildren(
      ...[...this.drawing.classes]
        .filter(Boolean)
        .sort()
        .slice(0, 50)
        .map((value) => made("option", { value })),
    );
    const { points } = chosen;
    const shape = path(points);
    const spacing = shape.getLength() / points.length;
    const [[x0, y0], [x1, y1]] = points.slice(-2);
    this.shown.addFeatures([
      styled(shape, line(SELECTED, 3.5)),
      styled(new MultiPoint(points.map(toMap)), (_, resolution) =>
        spacing > CROWDED * resolution ? HANDLE : undefined,
      ),
      styled(spot(points.at(-1)!), arrow(Math.atan2(x1 - x0, y0 - y1))),
    ]);
  }
}
