/** The map's classes in the panel: which one is painted, which are hidden, and their figures after a run. */

import { type Schemas, storageKey } from "../shared/api";
import { classButton } from "../shared/classes";
import { createElement, element } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

export type MapClass = Schemas["ClassFacts"];

const OF_A_CLASS = ["target", "object", "pick", "border"]; // the tools that give the chosen class

function areaText(area: number, unit: string): string {
  const [value, name] =
    unit !== "m"
      ? [area, unit === "px" ? "px" : "units²"]
      : area >= 1e7
        ? [area / 1e6, "km²"]
        : area >= 1e4
          ? [area / 1e4, "ha"]
          : [area, "m²"];
  return `${value.toLocaleString("en", { maximumSignificantDigits: 3 })} ${name}`;
}

/** With one class, it is the button Target and nothing more. */
export class Legend {
  classes: MapClass[] = [];
  /** The values of the hidden classes. Like the view, this belongs to the tab and not to the project. */
  hidden = JSON.parse(sessionStorage.getItem(storageKey("hidden")) ?? "[]") as number[];
  /** Whether ground may be of no class. */
  background = true;
  private value = 1;
  private listeners: (() => void)[] = [];

  constructor(private workspace: Workspace) {
    const { connection, toolbox } = workspace;
    let known = "";
    connection.onUpdate(({ classes, background }) => {
      if (known === (known = JSON.stringify([classes, background]))) return;
      // A model that is loaded may give a class another value.
      const now = (value: number) => classes.find(({ name }) => name === this.withValue(value)?.name)?.value ?? value;
      const hidden = this.hidden.map(now);
      this.value = now(this.value);
      this.classes = classes;
      this.background = background;
      this.hide(this.several ? hidden.filter((value) => this.withValue(value)) : []);
      if (!background && ["background", "plot"].includes(toolbox.name)) toolbox.take("target");
    });
    toolbox.onChange(() => this.markChosen());
  }

  get several(): boolean {
    return this.classes.length > 1;
  }

  /** The class that the brush and the outline give. */
  get chosen(): MapClass {
    return this.withValue(this.value) ?? this.classes[0];
  }

  withValue(value: number): MapClass | undefined {
    return this.classes.find((each) => each.value === value);
  }

  /** Told when the classes change, or which of them are hidden. */
  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** Take the brush for a class, or go on outlining with it. */
  choose(value: number): void {
    const { toolbox } = this.workspace;
    this.value = value;
    this.show(value);
    toolbox.take(OF_A_CLASS.includes(toolbox.name) ? toolbox.name : "target");
  }

  show(value: number): void {
    if (this.hidden.includes(value)) this.toggle(value);
  }

  private toggle(value: number): void {
    this.hide(this.hidden.includes(value) ? this.hidden.filter((each) => each !== value) : [...this.hidden, value]);
  }

  private hide(values: number[]): void {
    this.hidden = values;
    sessionStorage.setItem(storageKey("hidden"), JSON.stringify(values));
    this.draw();
    for (const listener of this.listeners) listener();
  }

  private draw(): void {
    const list = element<HTMLElement>("class-list");
    const controls = () => [...list.querySelectorAll<HTMLElement>("button, input")];
    const focused = controls().findIndex((each) => each === document.activeElement);
    list.replaceChildren(...(this.several ? this.classes.map((each, place) => this.row(each, place)) : []));
    controls()[focused]?.focus();
    list.hidden = !this.several;
    const { area, share } = this.classes[0];
    element("cover").textContent =
      this.several || area === null
        ? ""
        : `Cover ${(100 * share!).toFixed(1)}% · ${areaText(area, this.workspace.image.unit)}`;
    const { name, colour } = this.classes[0];
    element("target-name").textContent = this.several ? "Paint" : name === "target" ? "Target" : name;
    element("target-colour").hidden = this.several;
    element("target-colour").style.background = colour;
    for (const button of document.querySelectorAll<HTMLElement>("[data-tool=background], [data-tool=plot]"))
      button.hidden = !this.background;
    this.markChosen();
    this.workspace.toolbox.say();
  }

  private row(of: MapClass, place: number): HTMLElement {
    const button = classButton(of, place);
    button.addEventListener("click", () => this.choose(of.value));
    if (of.area !== null) {
      const figures = `${(100 * of.share!).toFixed(1)}% · ${areaText(of.area, this.workspace.image.unit)}`;
      button.lastChild!.before(createElement("small", { textContent: figures }));
      button.title += `: ${figures} in the last run, as corrected`;
    }
    const shown = createElement("input", {
      type: "checkbox",
      checked: !this.hidden.includes(of.value),
      title: `Show ${of.name}`,
    });
    shown.addEventListener("change", () => this.toggle(of.value));
    const row = createElement("li");
    row.append(shown, button);
    return row;
  }

  private markChosen(): void {
    const inHand = OF_A_CLASS.includes(this.workspace.toolbox.name);
    for (const [place, button] of element("class-list").querySelectorAll("button").entries())
      button.ariaPressed = String(inHand && this.classes[place] === this.chosen);
  }
}
