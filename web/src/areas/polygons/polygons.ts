/** The polygons on the map, and the selected one in the panel. */

import { type Pixel, post } from "../../shared/api";
import { corners } from "../../shared/image";
import { area, latestOnly, styledFeature, vectors } from "../../shared/layers";
import { countOf, createElement, element, onClick, report, togglePressed } from "../../shared/panel";
import { reshaping, selectedFeatures } from "../../shared/reshaping";
import { CROWN, line, ownPolygon } from "../../shared/styles";
import type { Tool } from "../../shared/toolbox";
import type { Workspace } from "../../shared/workspace";
import type { Legend } from "../legend";

interface Polygon {
  number: number;
  rings: Pixel[][];
  name: string;
  class_value: number;
}

/** Draws the polygons in view, and returns the tool that edits one. */
export function addPolygons(workspace: Workspace, legend: Legend): Tool {
  const { map, connection, toolbox } = workspace;
  const drawn = vectors(map, { zIndex: 3, many: true, className: "of-areas" });
  const handles = vectors(map, { zIndex: 6, className: "of-areas" });
  const [heading, shown] = [element("crown-count"), element("show-crowns")];
  const [name, kind] = [element<HTMLInputElement>("polygon-name"), element<HTMLSelectElement>("polygon-class")];
  let inView: Polygon[] = [];
  let selected: Polygon | undefined;

  const select = (number: number | null) => {
    if (number !== selected?.number) saveName();
    const before = selected;
    selected = inView.find((each) => each.number === number);
    handles.clear();
    element("polygon-selection").hidden = !selected;
    toolbox.say();
    if (!selected) return;
    handles.addFeatures(selectedFeatures(selected.rings));
    if (before?.number !== number || before.name !== selected.name) name.value = name.defaultValue = selected.name;
    kind.replaceChildren(
      ...legend.classes.map((each) => createElement("option", { value: String(each.value), textContent: each.name })),
    );
    kind.value = String(selected.class_value);
    kind.parentElement!.hidden = !legend.several;
  };
  const saveName = () => {
    if (!selected || name.value === name.defaultValue) return;
    name.defaultValue = name.value;
    void connection.act("describe-polygon", { polygon: selected.number, name: name.value });
  };
  name.addEventListener("change", saveName);
  addEventListener("pagehide", saveName);
  kind.addEventListener("change", () => {
    if (selected) void connection.act("describe-polygon", { polygon: selected.number, class_value: +kind.value });
  });
  element("polygon-selection").addEventListener("submit", (event) => {
    event.preventDefault();
    saveName();
    element("map").focus();
  });

  const refresh = latestOnly(
    async () => {
      const count = connection.state?.crowns ?? 0;
      const wanted = count && toolbox.mode === "areas" && shown.ariaPressed === "true";
      const found = wanted ? await post("crowns", { corners: corners(map), hidden: legend.hidden }) : null;
      const styles = new Map(
        legend.classes.map(({ value, colour }) => [
          value,
          [legend.several ? line(colour, 1) : CROWN, ownPolygon(colour)],
        ]),
      );
      drawn.clear(true);
      drawn.addFeatures(
        (found?.crowns ?? []).map((parts, index) =>
          styledFeature(area(parts), styles.get(found!.class_values[index])?.[Number(found!.own[index])] ?? []),
        ),
      );
      inView = (found?.numbers ?? []).map((number, index) => ({
        number,
        rings: found!.crowns[index].flat(),
        name: found!.names[index],
        class_value: found!.class_values[index],
      }));
      select(selected?.number ?? null);
      const noun = (connection.state?.earlier_crowns ? "earlier " : "") + "polygon";
      heading.textContent = count ? countOf(count, noun) + (found?.too_many ? ": zoom in to see them" : "") : "";
    },
    heading,
    report,
  );
  connection.onUpdate((update) => {
    element("crown-tools").hidden = !update.crowns;
    if (update.crowns_changed || update.lesson_changed) refresh();
    if (!update.crowns && element("crown-tools").querySelector("[data-tool][aria-pressed=true]")) toolbox.take("pick");
  });
  legend.onChange(refresh);
  map.on("moveend", refresh);
  toolbox.onChange(() => {
    if (element("correct-step").querySelector("[data-tool][aria-pressed=true]")) shown.ariaPressed = "true";
    if (toolbox.name !== "vertices") select(null);
    refresh();
  });
  onClick("show-crowns", () => {
    togglePressed(shown);
    refresh();
  });
  onClick("square", () => connection.act("square", { polygon: selected?.number, corners: corners(map) }));

  const { gestures } = reshaping(workspace, {
    kind: "polygons",
    selected: () => selected?.number ?? null,
    paths: () => selected?.rings ?? [],
    select,
    hidden: () => legend.hidden,
  });
  return {
    ...gestures,
    hint: "Click a polygon to select it. Drag a vertex to move it, or drag between two to add one. Neighbours that share it move too; hold Alt to move one alone, without snapping.",
    status: () => [
      selected
        ? "Drag a vertex, or right-click to remove it. Delete deletes the polygon."
        : "Click a polygon to select it.",
    ],
    key(key, at) {
      if (key !== "delete" || !selected) return gestures.key!(key, at);
      void connection.act("delete-polygon", { polygon: selected.number });
      return true;
    },
  };
}
