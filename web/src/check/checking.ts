/** Stepping through a sample's points, one key each. For change, the later image is shown beside this one. */

import type Map from "ol/Map";
import type { Schemas, Update } from "../shared/api";
import { classButton } from "../shared/classes";
import { chooseFile } from "../shared/files";
import { laterMap, toMap } from "../shared/image";
import { spot, styledFeature, vectors } from "../shared/layers";
import { countOf, element, notify, onClick } from "../shared/panel";
import { sight } from "../shared/styles";
import type { Tool } from "../shared/toolbox";
import type { Workspace } from "../shared/workspace";
import { showStatement } from "./statement";

const CLOSE_UP = 0.5; // the image's pixels to one of the screen's
const LEAST_LOOK = 150; // milliseconds; nobody judges a point sooner after it appears
const WORDS = { target: ["Target", "Target in both"], background: ["Other", "Other in both"] };

const lacksLater = ({ sample, later_key }: Update) => Boolean(sample?.of_change && !later_key);

function status(state: Update): string {
  const { sample, later } = state;
  if (!sample) return "Draw a sample in Areas, or load the points that orthoscribe sample drew.";
  if (!sample.total) return "None of these points lies where this image has data. Load them on their own image.";
  if (sample.point && lacksLater(state))
    return `${later ? `${later} has moved.` : "These points are of two years."} Load the later image to answer them.`;
  if (sample.point) return sample.of_change ? "What is at the point in each year?" : "What is at the point?";
  const elsewhere = sample.elsewhere ? ` Then load them on the image of the other ${sample.elsewhere}.` : "";
  return `All are answered. Press 2 for the report${sample.of_change ? "" : ", or see the areas and accuracy here"}.${elsewhere}`;
}

export function checkingTools({ map, image, connection, toolbox }: Workspace): Record<string, Tool> {
  const buttons = [...document.querySelectorAll<HTMLButtonElement>("[data-answer]")];
  const marks = [vectors(map, { zIndex: 8, className: "of-check" })];
  let beside: { map: Map; key: string } | undefined;
  let shown = "";
  let shownAt = 0;
  let resolution = CLOSE_UP;
  let offered = "";

  const answersOnClick = (button: HTMLButtonElement, answer: Omit<Schemas["Answered"], "revision">) =>
    button.addEventListener("click", ({ detail }) => {
      // Neither the second half of a double click, nor a key that comes before the point is seen, can be about it.
      if (detail > 1 || element("map").ariaBusy === "true" || performance.now() - shownAt < LEAST_LOOK) return;
      void connection.act("answer", answer);
    });
  const offerClasses = (classes: Schemas["Choice"][]) => {
    if (offered === (offered = JSON.stringify(classes))) return;
    const choices = classes.map((each, place) => {
      const button = classButton(each, place);
      answersOnClick(button, { answer: "target", class_value: each.value });
      return button;
    });
    element("class-answers").replaceChildren(...choices);
  };

  const showLater = (name: string | null, key: string | null) => {
    if (name && key && key !== beside?.key) {
      beside?.map.setTarget(undefined);
      beside = { map: laterMap(map, element("later-map"), image), key };
      marks[1] = vectors(beside.map, { zIndex: 8 });
    }
    element("later-map").hidden = !name;
    element("later-map").dataset.caption = `After: ${name}`;
    element("map").dataset.caption = name ? `Before: ${image.name}` : "";
  };
  const show = () => {
    const { sample, later, later_key, downloads } = connection.state!;
    const active = toolbox.mode === "check";
    const change = Boolean(sample?.of_change);
    showLater(active && change && later_key ? later : null, later_key);
    element("answers").hidden = !sample;
    element("load-later").hidden = !change;
    const several = Boolean(sample?.classes.length);
    const fitting = change ? ["target", "background", "gain", "loss"] : several ? [] : ["target"];
    if (sample?.background) fitting.push("background");
    offerClasses(sample?.classes ?? []);
    for (const button of buttons) {
      const answer = button.dataset.answer!;
      button.hidden = answer !== "unsure" && !fitting.includes(answer);
      if (answer in WORDS) button.firstElementChild!.textContent = WORDS[answer as keyof typeof WORDS][Number(change)];
    }
    for (const button of [...buttons, ...element("class-answers").querySelectorAll("button")])
      button.disabled = !sample?.point || lacksLater(connection.state!);
    const hasStatement = Boolean(sample?.answered) && !change;
    element("statement-heading").hidden = element("statement-of-file").hidden = !hasStatement;
    element("statement-of-run").hidden = !hasStatement || !downloads.some((each) => ["mask", "masks"].includes(each));
    element("sample-tally").textContent = sample && `${sample.answered} of ${countOf(sample.total, "point")} answered`;
    element<HTMLProgressElement>("sample-progress").value = sample?.total ? sample.answered / sample.total : 0;
    element("sample-note").textContent = sample?.differing
      ? `The file has another answer for ${countOf(sample.differing, "point")}. Those of this project are kept.`
      : "";
    for (const source of marks) {
      source.clear();
      if (sample?.point) source.addFeature(styledFeature(spot(sample.point), sight));
    }
    const view = map.getView();
    if (active && sample?.point && shown !== sample.point.join()) {
      // The zoom that the user chose for one point stays for the next.
      if (shown) resolution = view.getResolution()!;
      view.setCenter(toMap(sample.point));
      view.setResolution(resolution);
      shownAt = performance.now();
    }
    shown = active && sample?.point ? sample.point.join() : "";
  };
  connection.onUpdate(show);
  toolbox.onChange(show);

  for (const button of buttons)
    answersOnClick(button, { answer: button.dataset.answer as Schemas["Answered"]["answer"] });
  const takeBack = async () => {
    await connection.settled();
    if (!connection.state?.sample?.answered) return notify("There is no answer to take back.", "history");
    if (await connection.act("take-back-answer", {})) notify("Took back the last answer.", "history");
  };
  onClick("take-back", takeBack);
  onClick("load-points", async () => {
    const chosen = await chooseFile("points", "Load a sample's points", image.folder);
    if (chosen) await connection.act("load-points", chosen);
  });
  onClick("statement-of-run", async () => {
    await connection.settled();
    await showStatement();
  });
  onClick("statement-of-file", async () => {
    const chosen = await chooseFile("image", "Choose the mask that the points were drawn from", image.folder);
    if (chosen) await showStatement(chosen.path);
  });
  onClick("load-later", async () => {
    const chosen = await chooseFile("image", "Load the later image", image.folder);
    if (chosen) await connection.act("load-later", chosen);
  });
  return {
    check: {
      hint: "Judge only the spot in the middle of the sight, and press its key. Backspace goes back. The map's own answer is hidden.",
      status: () => [connection.state ? status(connection.state) : ""],
      key(name) {
        if (name === "backspace") void takeBack();
        return name === "backspace";
      },
    },
  };
}
