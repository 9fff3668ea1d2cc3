/** The words and numbers around the map. All text goes in as text, never as markup. */

import type Map from "ol/Map";
import type { ImageFacts, Line, Update } from "./api";
import { REASONS } from "./reasons";

export function element<Kind extends HTMLElement = HTMLButtonElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

function distance(length: number, unit: string): string {
  const [value, name] = unit === "m" && length >= 1000 ? [length / 1000, "km"] : [length, unit];
  const maximumSignificantDigits = Math.max(3, Math.trunc(value).toString().length);
  return `${value.toLocaleString("en", { maximumSignificantDigits })} ${name}`;
}

const counted = (count: number, noun: string) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function notify(text: string, kind: "note" | "problem" = "note"): void {
  const notices = element("notices");
  if ([...notices.children].some((shown) => shown.textContent === text)) return;
  const notice = Object.assign(document.createElement("p"), { textContent: text, className: kind });
  notice.addEventListener("click", () => notice.remove());
  notices.append(notice);
  if (kind === "note") setTimeout(() => notice.remove(), 3000 + 60 * text.length);
}

export function report(error: unknown): void {
  notify(error instanceof Error ? error.message : String(error), "problem");
}

export function clearProblems(): void {
  for (const notice of element("notices").querySelectorAll(".problem")) notice.remove();
}

export function showImage(image: ImageFacts): void {
  document.title = `${image.name} - orthoscribe`;
  element("name").textContent = image.name;
  element("saved").textContent = `Every action is saved to ${image.project}`;
  if (sessionStorage.getItem(location.pathname) === null) image.notes.forEach((note) => notify(note));
  sessionStorage.setItem(location.pathname, "notes shown");
}

export function showTally(state: Update, image: ImageFacts): void {
  const { count, length, clicks } = state;
  const rate = length && clicks ? ` (${distance(length / clicks, image.unit)} a click)` : "";
  const traced = `${distance(length, image.unit)} in ${counted(clicks, "click")}`;
  element("tally").textContent = `${counted(count, "line")} · ${traced}${rate}`;
  element("undo").disabled = !state.can_undo;
  element("redo").disabled = !state.can_redo;
  element("finish").disabled = state.active === null;
}

export function showStatus(state: Update, active: Line | undefined, erasing: boolean): void {
  const status = element("status");
  status.dataset.reason = state.stop_reason ?? "";
  if (erasing) {
    status.textContent = "Click a line to delete it. Esc goes back to tracing.";
  } else if (state.stop_reason) {
    const { label, advice, color } = REASONS[state.stop_reason];
    status.style.setProperty("--stop", color);
    status.replaceChildren(Object.assign(document.createElement("b"), { textContent: `${label}. ` }), advice);
  } else if (!active) {
    status.textContent = "Click the middle of a road to start a line.";
  } else if (active.points.length === 1) {
    status.textContent = "Click again a little farther along the road.";
  } else {
    status.textContent = "Click farther along the road, or press Enter to finish.";
  }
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

/** The list of keys stays as the user left it, and fades when the pointer is over the ground that it covers. */
export function addKeys(): void {
  const keys = element<HTMLDetailsElement>("keys");
  keys.open = sessionStorage.getItem("keys") !== "closed";
  keys.addEventListener("toggle", () => sessionStorage.setItem("keys", keys.open ? "open" : "closed"));
  document.addEventListener("pointermove", ({ clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = keys.querySelector("dl")!.getBoundingClientRect();
    keys.classList.toggle("faded", keys.open && x > left - 20 && x < right + 20 && y > top && y < bottom + 20);
  });
}
