/** The labels and the crowns on the map. */

import type Feature from "ol/Feature";
import { post } from "../shared/api";
import { corners } from "../shared/image";
import { area, latestOnly, styledFeature, vectors } from "../shared/layers";
import { countOf, element, onClick, report, togglePressed } from "../shared/panel";
import { CROWN, label } from "../shared/styles";
import type { Workspace } from "../shared/workspace";

export function addAreas({ map, connection, toolbox }: Workspace): void {
  const paint = vectors(map, { zIndex: 2, many: true, className: "of-areas", opacity: 0.75 });
  const labels = new Map<number, Feature>();
  connection.onUpdate((update) => {
    const changed = update.labels.map((each) => each.number);
    const outdated = update.whole ? [...labels.keys()] : [...update.removed_labels, ...changed];
    for (const number of outdated) {
      if (labels.has(number)) paint.removeFeature(labels.get(number)!);
      labels.delete(number);
    }
    for (const { number, kind, polygons } of update.labels)
      labels.set(number, styledFeature(area(polygons), label(kind, number)));
    if (update.labels.length) paint.addFeatures(update.labels.map(({ number }) => labels.get(number)!));
  });

  const crowns = vectors(map, { zIndex: 3, many: true, className: "of-areas" });
  const heading = element("crown-count");
  const shown = element("show-crowns");
  const refresh = latestOnly(
    async () => {
      const count = connection.state?.crowns ?? 0;
      const wanted = count && toolbox.mode === "areas" && shown.ariaPressed === "true";
      const found = wanted ? await post("crowns", { corners: corners(map) }) : { crowns: [], too_many: false };
      crowns.clear(true);
      crowns.addFeatures(found.crowns.map((polygons) => styledFeature(area(polygons), CROWN)));
      const noun = connection.state?.earlier_crowns ? "earlier crown" : "crown";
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
