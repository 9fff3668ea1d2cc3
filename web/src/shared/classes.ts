/** What the modes share about a map's classes. */

import { createElement } from "./panel";

// 1, 2 and 3 change the mode, and some tools have Shift with a letter. That leaves a key for each of 32 classes.
const KEYS = [..."4567890", ...[..."degijklnopqrtuwxyz"].map((letter) => `shift+${letter}`), ...",./;'\\`"];

/** A button with a class's colour, name and key. `place` is the class's in the legend, from 0. */
export function classButton({ name, colour }: { name: string; colour: string }, place: number): HTMLButtonElement {
  const swatch = createElement("i");
  swatch.style.background = colour;
  const key = createElement("kbd", { textContent: KEYS[place].replace("shift+", "⇧").toUpperCase() });
  const button = createElement("button", { className: "class", title: name });
  button.dataset.key = KEYS[place];
  button.append(swatch, createElement("span", { textContent: name }), key);
  return button;
}
