/** The modes, the tool in hand, and what is said about it. */

import { type Pixel, type Pointer, post, storageKey, type Update } from "./api";
import type { Action, Connection } from "./connection";
import { element } from "./panel";

export type Mode = "roads" | "areas" | "check";

export interface Tool {
  /** Shown until it has been used once. */
  hint: string;
  status: string | (() => (string | Node)[]);
  move?(at: Pointer | null): void;
  click?(at: Pointer, count: number): void;
  rightClick?(at: Pointer): void;
  /** Whether a drag from here is the tool's, and not a pan. */
  grabs?(at: Pointer): boolean;
  drag?(path: Pixel[], at: Pointer): void;
  drop?(path: Pixel[], at: Pointer): void;
  /** Returns whether the key meant something to it. */
  key?(name: string, at: Pointer | null): boolean;
  leave?(): void;
}

// After one of these, the tool's hint has done its job.
const LESSON_LEARNED: Action[] = [
  "finish",
  "delete",
  "move-vertex",
  "split",
  "join",
  "retrace",
  "bridge",
  "brush",
  "outline",
  "edit-crowns",
  "draw-polygon",
  "cut-hole",
  "pick-object",
  "close-border",
  "move-corner",
  "answer",
];
const FIRST = { roads: "trace", areas: "target", check: "check" };
const buttons = (kind: "tool" | "mode") => document.querySelectorAll<HTMLElement>(`[data-${kind}]`);

/** Where there is unfinished work, or else where this tab was, or else where the project's work is. */
function firstMode({ active, count, labels, crowns, border, model, sample }: Update): Mode {
  if (active !== null) return "roads";
  const before = sessionStorage.getItem(storageKey("mode")) as Mode | null;
  return (
    before ?? (sample?.point ? "check" : !count && (labels.length || crowns || border || model) ? "areas" : "roads")
  );
}

export class Toolbox {
  mode: Mode = "roads";
  name = FIRST.roads;
  private tools: Record<string, Tool> = {};
  private listeners: (() => void)[] = [];

  constructor(
    private connection: Connection,
    private hintsSeen: string[],
  ) {
    for (const button of buttons("tool")) button.addEventListener("click", () => this.take(button.dataset.tool!));
    for (const button of buttons("mode"))
      button.addEventListener("click", () => this.take(FIRST[button.dataset.mode as Mode]));
    element("hint")
      .querySelector("button")!
      .addEventListener("click", () => this.hintRead());
  }

  get tool(): Tool {
    return this.tools[this.name];
  }

  add(tools: Record<string, Tool>): void {
    this.tools = tools;
    let first = true;
    this.connection.onUpdate((update, cause) => {
      if (first) this.take(FIRST[firstMode(update)]);
      if (cause && LESSON_LEARNED.includes(cause)) this.hintRead();
      first = false;
      this.say();
    });
  }

  onChange(listener: () => void): void {
    this.listeners.push(listener);
  }

  take(name: string): void {
    if (name !== this.name) this.tool.leave?.();
    this.connection.lookAway();
    this.name = name;
    const ofAreas = document.querySelector(`#areas [data-tool="${name}"]`);
    this.mode = name === FIRST.check ? "check" : ofAreas ? "areas" : "roads";
    sessionStorage.setItem(storageKey("mode"), this.mode);
    for (const button of buttons("tool")) button.setAttribute("aria-pressed", String(button.dataset.tool === name));
    for (const button of buttons("mode")) {
      button.setAttribute("aria-pressed", String(button.dataset.mode === this.mode));
      element(button.dataset.mode!).hidden = button.dataset.mode !== this.mode;
    }
    document.body.dataset.showing = this.mode;
    element("hint").hidden = this.hintsSeen.includes(name);
    element("hint").querySelector("p")!.textContent = this.tool.hint;
    this.say();
    for (const listener of this.listeners) listener();
  }

  say(): void {
    const { status } = this.tool;
    element("status").replaceChildren(...(typeof status === "string" ? [status] : status()));
  }

  private hintRead(): void {
    element("hint").hidden = true;
    if (this.hintsSeen.includes(this.name)) return;
    this.hintsSeen.push(this.name);
    post("hint-seen", { tool: this.name }).catch(() => undefined);
  }
}
