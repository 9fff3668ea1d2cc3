/** The steps of the panel, of which one is open. The tool that is taken opens its own, and so does a finished run. */

import { element } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

const FIRST_TOOLS: Record<string, string | undefined> = { "teach-step": "target", "correct-step": "pick" };

export function addSteps({ connection, toolbox }: Workspace): void {
  const steps = [...element("areas").querySelectorAll("details")];
  const open = (id: string) => steps.forEach((step) => (step.open = step.id === id));
  const inHand = () => element("areas").querySelector(`[data-tool="${toolbox.name}"]`)?.closest("details");

  let mode = toolbox.mode;
  toolbox.onChange(() => {
    // Coming into the mode takes the brush, which is no reason to turn a newcomer away from the first step.
    if (mode === "areas" || toolbox.name !== "target") open(inHand()?.id ?? steps.find((step) => step.open)?.id ?? "");
    mode = toolbox.mode;
  });
  for (const step of steps) {
    step.querySelector("summary")!.addEventListener("click", (event) => {
      event.preventDefault();
      const tool = FIRST_TOOLS[step.id];
      if (tool && inHand() !== step) toolbox.take(tool);
      open(step.id);
    });
  }
  let hadFigures: boolean | undefined;
  connection.onUpdate(({ classes, sample, crowns_changed }, cause) => {
    const hasFigures = classes.some((each) => each.share !== null);
    if (cause === "brush" || cause === "outline") open("teach-step");
    else if (sample?.answered && !sample.point && (cause === "answer" || hadFigures === undefined)) open("report-step");
    else if (cause === "take-job" && !hasFigures) open("find-step");
    else if (hasFigures && (cause === "take-job" ? crowns_changed : hadFigures === undefined)) {
      if (toolbox.mode === "areas") toolbox.take("vertices");
      open("correct-step");
    }
    hadFigures = hasFigures;
  });
}
