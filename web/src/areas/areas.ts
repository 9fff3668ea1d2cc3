/** The labels on the map. */

import type Feature from "ol/Feature";
import type { Schemas } from "../shared/api";
import { area, styledFeature, vectors } from "../shared/layers";
import { BACKGROUND, label } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import type { Legend } from "./legend";

export function addAreas({ map, connection }: Workspace, legend: Legend): void {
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
  legend.onChange(() => {
    for (const feature of labels.values()) feature.setStyle(styleOf(feature.get("label") as Schemas["Label"]));
  });
}
