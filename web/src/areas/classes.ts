/** The dialog in which classes are added, named, coloured and removed. Each change is an action, saved at once. */

import { createElement, element, notify, onClick } from "../shared/panel";
import type { Workspace } from "../shared/workspace";
import type { Legend, MapClass } from "./legend";

export function addClassesDialog({ connection }: Workspace, legend: Legend): void {
  const dialog = element<HTMLDialogElement>("classes-dialog");
  const list = element("class-rows");
  const newName = element<HTMLInputElement>("new-class");
  const background = element<HTMLInputElement>("allow-background");

  /** A row is kept while its class lasts, since drawing it anew would take the focus from whoever is typing. */
  const rows = new Map<number, { item: HTMLElement; show(of: MapClass): void }>();
  const newRow = (value: number) => {
    const colour = createElement("input", { type: "color" });
    const name = createElement("input", { maxLength: 100, autocomplete: "off" });
    const things = createElement("input", { type: "checkbox" });
    const remove = createElement("button", { type: "button", textContent: "Remove" });
    const thingsLabel = createElement("label", { title: "Split it into objects that can be counted" });
    thingsLabel.append(things, "Objects");
    const item = createElement("li");
    item.append(colour, name, thingsLabel, remove);

    let shownName = "";
    const change = (details: Partial<MapClass>) =>
      connection.act("change-class", { value, ...details }).then(() => {
        shownName = ""; // so that a name that was refused, or tidied, gives way to the saved one
        draw();
      });
    colour.addEventListener("change", () => void change({ colour: colour.value }));
    name.addEventListener("change", () => void change({ name: name.value }));
    things.addEventListener("change", () => void change({ things: things.checked }));
    remove.addEventListener("click", () => {
      const note = `Removed ${name.value}, with its labels. Undo brings them back.`;
      void connection.act("remove-class", { value }).then((done) => done && notify(note));
    });
    const show = (of: MapClass) => {
      if (shownName !== of.name) name.value = shownName = of.name;
      colour.value = of.colour;
      things.checked = of.things;
      colour.ariaLabel = `Colour of ${of.name}`;
      name.ariaLabel = `Name of class ${value}`;
      remove.ariaLabel = `Remove ${of.name}`;
      thingsLabel.hidden = remove.hidden = !legend.several;
    };
    return { item, show };
  };

  const draw = () => {
    for (const [value, { item }] of rows) {
      if (legend.withValue(value)) continue;
      item.remove();
      rows.delete(value);
    }
    for (const [place, of] of legend.classes.entries()) {
      if (!rows.has(of.value)) rows.set(of.value, newRow(of.value));
      const row = rows.get(of.value)!;
      row.show(of);
      if (list.children[place] !== row.item) list.insertBefore(row.item, list.children[place] ?? null);
    }
    background.checked = legend.background;
    background.parentElement!.hidden = !legend.several;
  };
  legend.onChange(draw);

  const add = () => {
    const name = newName.value;
    newName.value = "";
    if (!name.trim()) return;
    void connection.act("add-class", { name }).then((update) => {
      if (update) legend.choose(update.classes.at(-1)!.value);
    });
  };
  element("add-class").addEventListener("submit", (event) => {
    event.preventDefault();
    add();
  });
  element("classes-done").addEventListener("click", add); // a name that was typed is meant
  background.addEventListener(
    "change",
    () => void connection.act("background", { allowed: background.checked }).then(draw),
  );
  onClick("edit-classes", () => dialog.showModal());
}
