/** Choosing the bands and the contrast. It lasts as long as the tab. */

import { storageKey } from "../shared/api";
import { showBands } from "../shared/image";
import { element, createElement, onClick } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

export function addDisplay({ map, image }: Workspace): void {
  const dialog = element<HTMLDialogElement>("display-dialog");
  const mode = element<HTMLSelectElement>("display-mode");
  const bands = [...element("bands").querySelectorAll("select")];
  const [brightness, contrast] = ["brightness", "contrast"].map(element<HTMLInputElement>);
  const controls = [mode, ...bands, brightness, contrast];
  for (const select of bands) {
    select.append(
      ...image.bands.map((role, band) =>
        createElement("option", { value: String(band), textContent: `${band + 1}: ${role}` }),
      ),
    );
  }
  const usual = ["0", ...[0, 1, 2].map((index) => String(image.shown[index] ?? image.shown[0])), "100", "100"];
  const key = storageKey("display");

  let shown = "";
  const apply = () => {
    const count = Number(mode.value);
    bands.forEach((select, index) => (select.parentElement!.hidden = index >= count));
    bands[0].parentElement!.firstChild!.textContent = count === 1 ? "Band " : "Red ";
    const chosen = bands.slice(0, count).map((select) => select.value);
    if (shown !== chosen.join()) showBands(map, image, chosen);
    shown = chosen.join();
    const plain = brightness.value === "100" && contrast.value === "100";
    element("map").style.setProperty(
      "--tones",
      plain ? "none" : `brightness(${brightness.value}%) contrast(${contrast.value}%)`,
    );
    sessionStorage.setItem(key, JSON.stringify(controls.map((control) => control.value)));
  };
  const set = (values: string[]) => {
    controls.forEach((control, index) => (control.value = values[index]));
    apply();
  };
  set((JSON.parse(sessionStorage.getItem(key) ?? "null") as string[] | null) ?? usual);
  dialog.addEventListener("input", apply);
  onClick("reset-display", () => set(usual));
  onClick("display", () => dialog.showModal());
}
