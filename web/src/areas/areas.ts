/** The labels and the crowns on the map. */

import type Feature from "ol/Feature";
import { post, type Schemas } from "../shared/api";
import { corners } from "../shared/image";
import { area, latestOnly, styledFeature, vectors } from "../shared/layers";
import { countOf, element, onClick, report, togglePressed } from "../shared/panel";
import { BACKGROUND, CROWN, label, line } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import type { Legend } from "./legend";

export function addAreas({ map, connection, toolbox }: Workspace, legend: Legend): void {
  const paint = vectors(map, { zIndex: 2, many: true, className: "of-areas", opacity: 0.75 });
  const labels = new Map<number, Feature>();
  const styleOf = ({ kind, number, class_value }: Schemas["Label"]) => {
    const shown = class_value === null ? legend.background : !legend.hidden.includes(class_value);
    const colour = (class_value !== null && legend.withValue(class_value)?.colour) || BACKGROUND;
    return shown ? label(kind, number, colour, legend.several) : [];
  };
  connection.onUpdate((update) => {
    const changed = update.labels.map((each) => each.number);
    const outdated = update.whole ? [...labels.keys()] : [...update.removed_labels, ...changed];
    for (const number of outdated) {
      if (labels.has(number)) paint.removeFeature(labels.get(number)!);
      labels.delete(number);
    }
    for (const each of update.labels) {
      const feature = styledFeature(area(each.polygons), styleOf(each));
      feature.set("label", each);
      labels.set(each.number, feature);
    }
    if (update.labels.length) paint.addFeatures(update.labels.map(({ number }) => labels.get(number)!));
  });

  const crowns = vectors(map, { zIndex: 3, many: true, className: "of-areas" });
  const heading = element("crown-count");
  const shown = element("show-crowns");
  const refresh = latestOnly(
    async () => {
      const count = connection.state?.crowns ?? 0;
      const wanted = count && toolbox.mode === "areas" && shown.ariaPressed === "true";
      const found = wanted
        ? await post("crowns", { corners: corners(map), hidden: legend.hidden })
        : { crowns: [], class_values: [], too_many: false };
      const styles = new Map(
        legend.classes.map(({ value, colour }) => [value, legend.several ? line(colour, 1) : CROWN]),
      );
      crowns.clear(true);
      crowns.addFeatures(
        found.crowns.map((polygons, index) =>
          styledFeature(area(polygons), styles.get(found.class_values[index]) ?? []),
        ),
      );
      const noun = (connection.state?.earlier_crowns ? "earlier " : "") + (legend.several ? "object" : "crown");
      heading.textContent = countOf(count, noun) + (found.too_many ? ": zoom in to see them" : "");
    },
    heading,
    report,
  );
  connection.onUpdate((update) => {
    element("crown-tools").hidden = !update.crowns;
    if (update.crowns_changed || update.lesson_changed) refresh();
    if (
      !update.crowns &&
      toolbox.mode === "areas" &&
      element("crown-tools").querySelector("[data-tool][aria-pressed=true]")
    )
      toolbox.take("target");
  });
  legend.onChange(() => {
    for (const feature of labels.values()) feature.setStyle(styleOf(feature.get("label") as Schemas["Label"]));
    refresh();
  });
  map.on("moveend", refresh);
  toolbox.onChange(() => {
    if (element("crown-tools").querySelector("[data-tool][aria-pressed=true]")) shown.ariaPressed = "true";
    refresh();
  });
  onClick("show-crowns", () => {
    togglePressed(shown);
    refresh();
  });
}
