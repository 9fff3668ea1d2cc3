/** The project's model: loading it, teaching it fully and running it, the last two in the background. */

import type { Schemas, Update } from "../shared/api";
import { chooseFile } from "../shared/files";
import { element, notify, onClick } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

export const hasMask = ({ downloads }: Update) => downloads.includes("mask") || downloads.includes("masks");

export function addModel({ connection, image, jobs }: Workspace): void {
  const enable = () => {
    const state = connection.state;
    element("teach").disabled = jobs.kind !== null || !state?.downloads.includes("labels");
    element("run").disabled = jobs.kind !== null || !state?.model?.fits_classes;
    element("drop-model").disabled = !state?.model;
  };
  const leastHeight = element<HTMLInputElement>("min-height");
  let hadMask = false;
  connection.onUpdate((update, cause) => {
    const { model, heights, least_height, earlier_crowns } = update;
    if (hadMask && !hasMask(update) && cause && cause !== "undo") {
      const gone = earlier_crowns
        ? "The polygons that you corrected are kept, but the mask is"
        : "Its mask and polygons are";
      notify(`The last run is out of date. ${gone} put away. Run again, or undo.`);
    }
    hadMask = hasMask(update);
    leastHeight.value = String(least_height ?? "");
    element("drop-heights").disabled = !heights;
    element("least-height").hidden = update.classes.length > 1;
    element("heights").hidden = !heights;
    element("heights-name").textContent = heights;
    element("model").hidden = !model;
    element("model").title = element("model").textContent = model
      ? `${model.name}${model.iou === null ? "" : `; IoU ${model.iou.toFixed(2)} on its labels`}`
      : "";
    enable();
  });

  jobs.onChange(enable);
  const effort = () => element<HTMLSelectElement>("effort").value as Schemas["StartJob"]["effort"];
  onClick("teach", () => jobs.start("teach", effort()));
  onClick("run", () => jobs.start("run", effort()));
  leastHeight.addEventListener("change", () => {
    if (leastHeight.reportValidity())
      void connection.act("least-height", { metres: leastHeight.valueAsNumber || null });
  });
  for (const name of ["trees", "buildings", "landcover"] as const)
    onClick(`find-${name}`, () => connection.act("ready-made", { name }));
  onClick("drop-model", () => connection.act("drop-model", {}));
  onClick("load-model", async () => {
    const chosen = await chooseFile("model", "Load a model", image.folder);
    if (chosen) await connection.act("load-model", chosen);
  });
  onClick("drop-heights", () => connection.act("drop-heights", {}));
  onClick("load-heights", async () => {
    const chosen = await chooseFile("image", "Load a canopy height model", image.folder);
    if (chosen) await connection.act("load-heights", chosen);
  });
}
