/** The words and numbers around the map. All text goes in as text, never as markup. */

import type Map from "ol/Map";
import { type ImageFacts, type Pixel, storageKey, type Update } from "./api";

export function element<Kind extends HTMLElement = HTMLButtonElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

export function createElement<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
): HTMLElementTagNameMap[Tag] {
  return Object.assign(document.createElement(tag), properties);
}

export function onClick(id: string, handle: () => unknown): void {
  element(id).addEventListener("click", () => void Promise.resolve(handle()).catch(report));
}

export function togglePressed(button: HTMLElement): void {
  button.ariaPressed = String(button.ariaPressed !== "true");
}

function distance(length: number, unit: string): string {
  const [value, name] = unit === "m" && length >= 1000 ? [length / 1000, "km"] : [length, unit];
  const maximumSignificantDigits = Math.max(3, Math.trunc(value).toString().length);
  return `${value.toLocaleString("en", { maximumSignificantDigits })} ${name}`;
}

export const countOf = (count: number, noun: string) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function notify(text: string, kind: "note" | "problem" | "history" = "note"): void {
  const notices = element("notices");
  if (kind === "history") notices.querySelector(".history")?.remove(); // only the last undo or redo is told
  if ([...notices.children].some((shown) => shown.textContent === text)) return;
  const notice = createElement("p", { textContent: text, className: kind });
  notice.addEventListener("click", () => notice.remove());
  notices.append(notice);
  if (kind !== "problem") setTimeout(() => notice.remove(), 3000 + 60 * text.length);
}

export function report(error: unknown): void {
  notify(error instanceof Error ? error.message : String(error), "problem");
}

export function clearProblems(): void {
  for (const notice of element("notices").querySelectorAll(".problem")) notice.remove();
}

export function showImage(image: ImageFacts): void {
  document.title = `${image.name} - orthoscribe`;
  element("coordinates").title = image.crs ?? image.unit;
  element("name").textContent = image.name;
  element("saved").textContent = `Every action is saved to ${image.project}`;
  if (sessionStorage.getItem(storageKey("notes")) === null) image.notes.forEach((note) => notify(note));
  sessionStorage.setItem(storageKey("notes"), "shown");
}

export function showTally(state: Update, image: ImageFacts): void {
  const { count, length, clicks } = state;
  const rate = length && clicks ? ` (${distance(length / clicks, image.unit)} a click)` : "";
  const effort = clicks && !state.layer ? ` in ${countOf(clicks, "click")}${rate}` : "";
  element("tally").textContent = `${countOf(count, "line")} · ${distance(length, image.unit)}${effort}`;
  element("undo").disabled = !state.can_undo;
  element("redo").disabled = !state.can_redo;
  element("undo").title = `Undo ${state.to_undo ?? "the last action"} (Ctrl+Z)`;
  element("redo").title = `Redo ${state.to_redo ?? "what was undone"} (Ctrl+Shift+Z)`;
  element("legend").classList.toggle("revising", state.layer !== null);
  element("finish").disabled = state.active === null;
}

export function showCoordinates(point: Pixel | undefined, image: ImageFacts): void {
  const [a, b, c, d, e, f] = image.to_map;
  const digits = Math.min(Math.max(Math.ceil(-Math.log10(1.01 * Math.hypot(a, d))), 0) + 1, 12);
  const place = point ? [a * point[0] + b * point[1] + c, d * point[0] + e * point[1] + f] : [];
  element("coordinates").textContent = place.map((value) => value.toFixed(digits)).join(", ");
}

export function addScaleBar(map: Map, image: ImageFacts): void {
  const bar = element("scale").querySelector("span")!;
  const draw = () => {
    const perScreenPixel = map.getView().getResolution()! * image.pixel_width;
    const power = 10 ** Math.floor(Math.log10(160 * perScreenPixel));
    const length = power * ([5, 2].find((step) => step * power <= 160 * perScreenPixel) ?? 1);
    bar.style.width = `${length / perScreenPixel}px`;
    bar.textContent = distance(length, image.unit);
  };
  map.getView().on("change:resolution", draw);
  draw();
}
