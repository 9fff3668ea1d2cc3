/** Choosing a file on the server's disk. A browser's own dialog would give a copy, and not the path. */

import { get, Problem, type Schemas } from "./api";
import { element, createElement, notify } from "./panel";

type Entry = Schemas["Entry"];
export interface Chosen {
  path: string;
  layer?: string;
}

let lastFolder: string | undefined;

export function entryButton(
  entry: Entry,
  choose: () => void,
  detail: string = entry.kind === "file" ? "" : entry.kind,
): HTMLElement {
  // The second half of a double click would fall on whatever the first has brought there.
  const onclick = ({ detail }: MouseEvent) => void (detail < 2 && choose());
  const button = createElement("button", { type: "button", className: entry.kind, onclick });
  button.append(createElement("span", { textContent: entry.name }), createElement("small", { textContent: detail }));
  const item = createElement("li");
  item.append(button);
  return item;
}

/** Hand what the server sent to the browser, as a download. */
export async function saveFile(response: Response, name: string): Promise<void> {
  const href = URL.createObjectURL(await response.blob());
  createElement("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  notify(`Exported ${name}`);
}

export function chooseFile(
  kind: "image" | "layer" | "zones" | "points" | "model" | "folder",
  title: string,
  near?: string,
): Promise<Chosen | undefined> {
  const dialog = element<HTMLDialogElement>("files-dialog");
  const [path, list, problem] = [element<HTMLInputElement>("path"), element("entries"), element("files-problem")];
  let chosen: Chosen | undefined;
  const attempt = (step: Promise<void>) => void step.catch((error: Error) => (problem.textContent = error.message));
  const done = (choice: Chosen) => {
    chosen = choice;
    dialog.close();
  };
  const show = (items: HTMLElement[], text = "") => {
    list.replaceChildren(...items);
    problem.textContent = text;
    list.querySelector("button")?.focus();
  };

  const pick = async (file: string) => {
    const of = kind === "layer" ? "line" : kind === "zones" && "polygon";
    const { layers } = of ? await get("layers", { path: file, of }) : { layers: [] };
    if (layers.length < 2) return done({ path: file });
    const entries = layers.map((name) =>
      entryButton({ name, path: file, kind: "file" }, () => done({ path: file, layer: name }), "layer"),
    );
    show(entries, `That file has several layers of ${of}s. Choose one.`);
  };
  const typed = () => path.value.trim().replace(/^"(.*)"$/, "$1"); // as Windows copies a path
  const chooseTyped = async () => {
    const { file, folder } = await get("files", { kind, folder: typed() });
    lastFolder = folder;
    done({ path: kind === "folder" ? folder : (file ?? folder) });
  };
  const enter = async (folder: string) => {
    const before = path.value;
    const listing = await get("files", { kind, folder });
    lastFolder = listing.folder;
    if (listing.file && kind !== "folder") return pick(listing.file);
    if (path.value !== before) return; // something was typed meanwhile
    path.value = listing.folder;
    const up: Entry[] = listing.parent ? [{ name: "..", path: listing.parent, kind: "folder" }] : [];
    show(
      [...up, ...listing.entries].map((each) =>
        entryButton(each, () => attempt((each.kind === "folder" ? enter : pick)(each.path))),
      ),
    );
    if (!listing.entries.length && kind !== "folder") problem.textContent = list.dataset.empty!;
  };

  dialog.onsubmit = (event) => {
    event.preventDefault();
    if (kind === "image" && /^https?:\/\//i.test(typed())) done({ path: typed() });
    else attempt(enter(typed()));
  };
  list.onkeydown = ({ key, target }) => {
    const item = (target as Element).closest("li");
    const next = { ArrowDown: item?.nextElementSibling, ArrowUp: item?.previousElementSibling }[key];
    next?.querySelector("button")!.focus();
  };
  const whole = element("choose-folder");
  whole.onclick = () => attempt(chooseTyped());
  whole.hidden = kind !== "image" && kind !== "folder";
  whole.textContent = kind === "folder" ? "Keep the project here" : "Open this folder as one image";
  element("files-title").textContent = title;
  show([]);
  dialog.showModal();
  attempt(
    enter(kind === "folder" ? "~" : (lastFolder ?? near ?? ".")).catch((error) =>
      error instanceof Problem ? enter("~") : undefined,
    ),
  );
  return new Promise((resolve) => (dialog.onclose = () => resolve(chosen)));
}
