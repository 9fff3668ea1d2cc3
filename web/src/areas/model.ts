/** The project's model: loading it, teaching it fully and running it, the last two in the background. */

import { get, post, type Schemas, type Update } from "../shared/api";
import { chooseFile } from "../shared/files";
import { element, notify, onClick, report } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

const POLL = 400; // milliseconds
const TITLES = { teach: "Teaching", run: "Running" };

const hasMask = ({ downloads }: Update) => downloads.includes("mask") || downloads.includes("masks");

/** What using a job's result would cost. It is an action like any other, so where it costs work, the user is asked. */
function costOf({ kind }: Schemas["Job"], { can_redo, crowns }: Update): string {
  if (kind === "run" && crowns) return " Using it replaces the crowns and any corrections to them.";
  return can_redo ? " Using it ends what can be redone." : "";
}

export function addModel({ connection, image }: Workspace): void {
  let working = false;
  const enable = () => {
    const state = connection.state;
    element("teach").disabled = working || !state?.downloads.includes("labels");
    element("run").disabled = working || !state?.model;
    element("drop-model").disabled = !state?.model;
    element("job").hidden = !working;
  };
  const leastHeight = element<HTMLInputElement>("min-height");
  let hadMask = false;
  connection.onUpdate((update, cause) => {
    const { model, heights, least_height, earlier_crowns } = update;
    if (hadMask && !hasMask(update) && cause && cause !== "undo") {
      const gone = earlier_crowns
        ? "The crowns that you corrected are kept, but the mask is"
        : "Its mask and crowns are";
      notify(`The last run is out of date. ${gone} put away. Run again, or undo.`);
    }
    hadMask = hasMask(update);
    leastHeight.value = String(least_height ?? "");
    element("drop-heights").disabled = !heights;
    element("heights").hidden = !heights;
    element("heights-name").textContent = heights;
    element("model").hidden = !model;
    element("model").title = element("model").textContent = model
      ? `${model.name}${model.iou === null ? "" : `; IoU ${model.iou.toFixed(2)} on its labels`}`
      : "";
    enable();
  });

  let choice: "take" | "cancel" | null = null;
  let wake = () => {};
  const showJob = (stage: string, done: number, ready: boolean) => {
    working = true;
    enable();
    element("job-stage").textContent = stage;
    element<HTMLProgressElement>("job-progress").value = done;
    element("take-job").hidden = !ready;
  };

  /** A result that waits is asked about too, since another tab may use it or cancel it. */
  const follow = async (job: Schemas["Job"]) => {
    const { kind } = job;
    let tried = false;
    try {
      for (; job.status === "working" || job.status === "done"; job = await get("job")) {
        if (job.status === "working") showJob(`${TITLES[job.kind!]}: ${job.stage.toLowerCase()}…`, job.done, false);
        else {
          await connection.settled();
          const cost = costOf(job, connection.state!);
          if (choice === "take" || (!choice && !cost && !tried)) {
            choice = null;
            tried = true;
            if (await connection.act("take-job", {}))
              return notify([job.kind === "teach" ? "Taught." : "Done.", ...job.notes].join(" "));
          }
          showJob(`The result is ready.${cost}`, 1, true);
        }
        await new Promise<void>((resolve) => {
          wake = resolve;
          setTimeout(resolve, POLL);
        });
      }
      if (job.status === "failed") {
        await post("cancel-job", {});
        notify(`${TITLES[job.kind!]} failed. ${job.notes.join(" ")}`, "problem");
      } else if (kind && choice !== "cancel") {
        notify(`${TITLES[kind]} was cancelled in another tab, or its result was used there.`);
        connection.refresh();
      }
    } finally {
      working = false;
      choice = null;
      enable();
    }
  };
  const start = async (kind: "teach" | "run") => {
    showJob(`${TITLES[kind]}…`, 0, false);
    await connection.settled();
    const effort = element<HTMLSelectElement>("effort").value as Schemas["StartJob"]["effort"];
    const job = await post("start-job", { kind, effort }).catch((error) => {
      report(error);
      return get("job");
    });
    await follow(job);
  };
  onClick("teach", () => start("teach"));
  onClick("run", () => start("run"));
  onClick("take-job", () => {
    choice = "take";
    wake();
  });
  onClick("cancel-job", () => {
    choice = "cancel";
    return post("cancel-job", {}).then(() => wake());
  });
  leastHeight.addEventListener("change", () => {
    if (leastHeight.reportValidity())
      void connection.act("least-height", { metres: leastHeight.valueAsNumber || null });
  });
  for (const name of ["trees", "buildings"] as const)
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
  get("job").then(follow).catch(report); // one may have been started before a reload
}
