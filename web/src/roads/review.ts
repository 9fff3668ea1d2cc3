/** Loading a road layer, and stepping through what wants a look. */

import { post, type Schemas } from "../shared/api";
import { chooseFile } from "../shared/files";
import { goTo } from "../shared/image";
import { onKey } from "../shared/keys";
import { latestOnly, path, spot, styledFeature, vectors } from "../shared/layers";
import { countOf, element, onClick, report } from "../shared/panel";
import { line, PROPOSED, ring, TRACKED } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import type { Selection } from "./selection";

type Place = Schemas["Reviewed"]["place"];

const KINDS: Record<Schemas["Finding"]["kind"], { label: string; text: string; mend: string }> = {
  "near miss": {
    label: "Near miss",
    text: "This end is at or near a line, but shares no vertex with it.",
    mend: "Connect",
  },
  duplicate: { label: "Duplicate", text: "This line lies along another.", mend: "Delete" },
  crossing: {
    label: "No junction",
    text: "These lines cross with no junction. If it is a bridge, press B and click it.",
    mend: "Node it",
  },
  missing: { label: "Missing", text: "The image shows a road here that has no line.", mend: "Add it" },
  moved: { label: "Moved", text: "The road lies beside this stretch, not under it.", mend: "Move it" },
  "not seen": {
    label: "Not seen",
    text: "No road of its own was found for this stretch. It may only be hidden.",
    mend: "Delete",
  },
};

export function addReview({ map, connection, toolbox, image }: Workspace, selection: Selection): void {
  const marks = vectors(map, { zIndex: 8, className: "of-roads" });
  const text = element("finding-text");
  let place: Place = null;
  let backwards = false;
  /** For each action that can be undone or redone, the problem that it judged, if any. */
  const [done, undone]: Place[][] = [[], []];
  let judging: Place = null;
  let again = false;
  const clear = () => {
    marks.clear();
    text.textContent = "";
    element("verdicts").hidden = true;
  };

  const search = async () => {
    clear();
    await connection.settled();
    const began = place;
    const among = (element("among").hidden ? "all" : element("among").value) as Schemas["ReviewStep"]["among"];
    let answer: Schemas["Reviewed"] | undefined;
    do {
      text.textContent = `Looking… ${answer ? `${Math.round(100 * answer.done)}%` : ""}`;
      answer = await post("review", { after: place, backwards, among, again });
      again = false;
      place = answer.place;
    } while (place && !answer.finding && toolbox.mode === "roads");
    if (!answer.finding) {
      const ending = began ? "That was the last. N starts again." : "No problem was found.";
      text.textContent = place ? "" : ending;
      return;
    }
    const { kind, point, points } = answer.finding;
    text.textContent = KINDS[kind].text;
    element("mend").querySelector("span")!.textContent = KINDS[kind].mend;
    element("verdicts").hidden = false;
    if (points.length > 1) marks.addFeature(styledFeature(path(points), line(PROPOSED, 3, [7, 5])));
    const destination = answer.destination ?? [];
    if (destination.length) {
      text.textContent += " A moves it onto the blue line.";
      marks.addFeature(styledFeature(path(destination), line(TRACKED, 3)));
    }
    marks.addFeature(styledFeature(spot(point), ring(PROPOSED, 16, KINDS[kind].label)));
    if (toolbox.name !== "select") toolbox.take("select");
    selection.select(null);
    goTo(map, [point, ...points, ...destination], points.length > 2 ? 0.6 : 0.2);
  };
  const step = latestOnly(search, element("finding"), (error) => {
    clear();
    report(error);
  });
  const go = (back: boolean) => {
    backwards = back;
    step();
  };
  onClick("review", () => go(false));
  onKey("shift+n", () => go(true), "roads");
  for (const verdict of ["mend", "dismiss"] as const) {
    onClick(verdict, async () => {
      element("verdicts").hidden = true;
      judging = place;
      if (await connection.act(verdict, { place: place! })) text.textContent = "Done. N goes on to the next.";
    });
  }

  connection.onUpdate(({ layer }, cause) => {
    if (cause === "undo") {
      const reopened = done.pop() ?? null;
      undone.push(reopened);
      if (reopened) {
        place = reopened;
        again = true;
      }
    } else if (cause === "redo") done.push(undone.pop() ?? null);
    else done.push(cause === "mend" || cause === "dismiss" ? judging : null);
    if (cause !== "describe") clear();
    element("load-layer").hidden = layer !== null;
    element("layer").hidden = element("among").hidden = !layer;
    element("layer").textContent = layer && `Revising ${layer.file}: ${countOf(layer.features, "feature")}.`;
  });
  onClick("load-layer", async () => {
    const chosen = await chooseFile("layer", "Load a road layer to revise", image.folder);
    if (chosen && (await connection.act("load-layer", chosen))) {
      place = null;
      text.textContent = "Press N to step through where it differs from the image.";
    }
  });
}
