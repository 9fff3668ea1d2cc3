/** The project's road model: teaching one from the lines in the background, loading one, and dropping it. */

import { chooseFile } from "../shared/files";
import { element, onClick } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

export function addRoadModel({ connection, image, jobs }: Workspace): void {
  const enable = () => {
    const state = connection.state;
    element("teach-roads").disabled = jobs.kind !== null || !state?.count;
    element("load-road-model").disabled = jobs.kind === "roads";
    element("drop-road-model").disabled = jobs.kind === "roads" || !state?.road_model;
  };
  jobs.onChange(enable);
  connection.onUpdate(({ road_model }, cause) => {
    element("road-model").hidden = !road_model;
    element("road-model").textContent = road_model;
    enable();
    if (cause === "load-layer") jobs.join(); // the server may have begun to teach from it
  });
  onClick("teach-roads", () => jobs.start("roads", "normal"));
  onClick("drop-road-model", () => connection.act("drop-road-model", {}));
  onClick("load-road-model", async () => {
    const chosen = await chooseFile("model", "Load a road model", image.folder);
    if (chosen) await connection.act("load-road-model", chosen);
  });
}
