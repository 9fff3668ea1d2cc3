/** The tool that traces a shore, a field or a wood into a polygon. The server decides what a click means. */

import { Mark, type Pointer, type StopReason } from "../../shared/api";
import { showIntent } from "../../shared/intent";
import { path, spot, styledFeature, vectors } from "../../shared/layers";
import { CLICKED, dot, line, ring, TRACKED } from "../../shared/styles";
import type { Tool } from "../../shared/toolbox";
import type { Workspace } from "../../shared/workspace";
import type { Legend } from "../legend";

const ENDS: Partial<Record<StopReason, string>> = {
  junction: "It has met a border. Press Enter to close it, or click to go on.",
  edge: "It has reached the image's edge. Point at the side that you mean and press Enter, or click to go on.",
};

export function borderTool(workspace: Workspace, legend: Legend): Tool {
  const { glass, connection, toolbox, preview } = workspace;
  const drawn = vectors(glass, { zIndex: 7, className: "of-areas" });
  connection.onUpdate(({ border }, cause) => {
    drawn.clear();
    if (!border) return;
    const { points, marks } = border;
    const clicks = points.filter((_, index) => marks[index] === Mark.click);
    const lastClick = points.indexOf(clicks.at(-1)!);
    drawn.addFeatures([
      styledFeature(path(points.slice(0, lastClick + 1)), line(CLICKED, 3)),
      styledFeature(path(points.slice(lastClick)), line(TRACKED, 3)),
      ...clicks.map((point) => styledFeature(spot(point), dot(CLICKED, 4))),
      styledFeature(spot(points.at(-1)!), ring(TRACKED, 7)),
    ]);
    if (toolbox.mode === "areas" && (cause === "undo" || cause === "redo")) toolbox.take("border");
  });
  const close = (at: Pointer | null, at_click = false) =>
    void connection.act("close-border", { side: at, at_click, class_value: legend.chosen.value });

  return {
    hint: "Click on a shore or the border of a field, and then farther along it. The line runs ahead. Enter closes it into a polygon, along any neighbour that it ends on. Shift+click draws straight.",
    status() {
      const border = connection.state?.border;
      if (!border) return ["Click on a border to start."];
      return [
        (border.stop_reason && ENDS[border.stop_reason]) ??
          "Click farther along the border. Enter closes it, and Esc gives it up.",
      ];
    },
    move(at) {
      if (at) return connection.look("hover-border", at, (hover) => showIntent(workspace, hover));
      connection.lookAway();
      preview.clear();
    },
    click(at, count) {
      connection.lookAway();
      if (count === 2) close(null, true);
      else if (count < 2) void connection.act("click-border", { ...at, class_value: legend.chosen.value });
    },
    rightClick: (at) => close(at),
    key(name, at) {
      if (name === "enter") close(at);
      else if (name === "escape") void connection.act("give-up-border", {});
      else return false;
      return true;
    },
  };
}
