/** The project's model: loading it, teaching it fully and running it, the last two in the background. */

import { get, post, type Schemas } from "./api";
import { chooseFile } from "./files";
import { element, notify, onClick, report } from "./panel";
import type { Workspace } from "./workspace";

const POLL = 400; // milliseconds
const TITLES = { teach: "Teaching", run: "Running" };

export function addModel({ connection, image }: Workspace): void {
  let working = false;
  const enable = () => {
    const state = connection.state;
    element("teach").disabled = working || !state?.downloads.includes("labels");
    element("run").disabled = working || !state?.model;
    element("drop-model").disabled = !state?.model;
    element("job").hidden = !working;
  };
  connection.onUpdate(({ model, heights }) => {
    element("load-heights").hidden = Boolean(heights);
    element("heights").hidden = !heights;
    element("heights-name").textContent = heights && `Heights: ${heights}`;
    element("model").hidden = !model;
    element("model").textContent =
      model && `${model.name}${model.iou === null ? "" : `; IoU ${model.iou.toFixed(2)} on its labels`}`;
    enable();
  });

  /** A result is an action like any other, so where it would cost work, the user is asked. */
  const wanted = async ({ kind }: Schemas["Job"]) => {
    await connection.settled();
    const { can_redo, crowns } = connection.state!;
    const cost =
      kind === "run" && crowns
        ? "replaces the crowns and any corrections to them"
        : can_redo && "ends what can be redone";
    if (!cost) return true;
    working = true;
    enable();
    element("job-stage").textContent = `The result is ready. Using it ${cost}.`;
    element<HTMLProgressElement>("job-progress").value = 1;
    element("take-job").hidden = false;
    return new Promise<boolean>((resolve) => {
      element("take-job").onclick = () => resolve(true);
      element("cancel-job").onclick = () => resolve(false);
    }).finally(() => (element("take-job").hidden = true));
  };

  const follow = async (job: Schemas["Job"]) => {
    try {
      for (; job.status === "working"; job = await get("job")) {
        working = true;
        enable();
        element("job-stage").textContent = `${TITLES[job.kind!]}: ${job.stage.toLowerCase()}…`;
        element<HTMLProgressElement>("job-progress").value = job.done;
        await new Promise((resolve) => setTimeout(resolve, POLL));
      }
      if (job.status === "failed") {
        await post("cancel-job", {});
        notify(`${TITLES[job.kind!]} failed. ${job.notes.join(" ")}`, "problem");
      } else if (job.status === "done" && (await wanted(job)) && (await connection.act("take-job", {}))) {
        notify([job.kind === "teach" ? "Taught." : "Done.", ...job.notes].join(" "));
      }
    } finally {
      working = false;
      enable();
    }
  };
  const start = async (kind: "teach" | "run") => {
    working = true;
    enable();
    await connection.settled();
    const effort = element<HTMLSelectElement>("effort").value as Schemas["StartJob"]["effort"];
    const min_height = (connection.state?.heights && element<HTMLInputElement>("min-height").valueAsNumber) || null;
    await follow(await post("start-job", { kind, effort, min_height }).catch((error) => (report(error), get("job"))));
  };
  onClick("teach", () => start("teach"));
  onClick("run", () => start("run"));
  onClick("cancel-job", () => post("cancel-job", {}));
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
  get("job").then(follow).catch(report); // one may have been started before a reload
}
