/** Tracing, and deleting by a click. The server decides what a click means. */

import { type Pointer, post, type Schemas } from "../shared/api";
import { toPixel } from "../shared/image";
import { previewPath, showIntent, STRUCK_OUT } from "../shared/intent";
import { spot, styledFeature, vectors } from "../shared/layers";
import { element, createElement, onClick } from "../shared/panel";
import { line, PREVIEW, ring } from "../shared/styles";
import type { Tool } from "../shared/toolbox";
import type { Workspace } from "../shared/workspace";
import type { Drawing } from "./drawing";
import { Follower } from "./follow";
import type { Proposals } from "./proposals";
import { REASONS } from "./reasons";

const RESTING = 14; // screen pixels

export function tracingTools(
  workspace: Workspace,
  drawing: Drawing,
  proposals: Proposals,
  viewRestored: boolean,
): Record<string, Tool> {
  const { map, connection, toolbox, preview, image } = workspace;
  const follower = new Follower(map, drawing);
  const invitation = vectors(map, { zIndex: 8, className: "of-roads" });
  const active = () => drawing.line(connection.state?.active ?? null);
  const finish = () => void connection.act("finish", {});
  let first = true;
  let clicked: number[] | null = null; // where on the screen

  connection.onUpdate((update, cause) => {
    const line = active();
    if (line && cause === "click") follower.run(line, update.stop_reason);
    else follower.show(line, update.stop_reason);
    const changed = update.lines.some((each) => each.number === update.active);
    if (line && changed && (cause === "undo" || cause === "redo" || cause === "continue" || (first && !viewRestored))) {
      toolbox.take("trace");
      follower.bringIntoView(line, 0.02, 0);
    }
    invitation.clear();
    if (image.first_click && !update.count && !line) {
      invitation.addFeature(styledFeature(spot(image.first_click), ring(PREVIEW, 13, "Click here to start", [1, 0.4])));
    }
    first = false;
  });
  onClick("finish", finish);
  // A hover has the server read the ground around it, and a pen or a quick hand clicks without one.
  map.on("moveend", () => {
    const point = toPixel(map.getView().getCenter()!);
    if (toolbox.tool === trace && !active()) post("hover", { point }).catch(() => null);
  });

  const show = (hover: Schemas["Hover"]) => {
    showIntent(workspace, hover);
    if (hover.kind === "start") previewPath(workspace, drawing.line(hover.line)?.points, line(PREVIEW, 2.5));
  };
  const lookAway = () => {
    connection.lookAway();
    preview.clear();
  };
  // In mid-line, and with Shift, the mouse traces as ever.
  const chooser = (at: Pointer | null) => (active() || at?.straight ? null : at);
  const onScreen = ({ point }: Pointer) => {
    const [view, [x, y]] = [map.getView(), map.getView().getCenter()!];
    return [(point[0] - x) / view.getResolution()!, (point[1] + y) / view.getResolution()!];
  };

  const trace: Tool = {
    hint: "Click the middle of a road, best at one end. The line runs ahead, and stops where it is unsure. Click farther on to continue or to correct it, and press Enter to finish.",
    status() {
      const [line, reason] = [active(), connection.state?.stop_reason];
      if (reason) {
        element("status").style.setProperty("--stop", REASONS[reason].color);
        return [createElement("b", { textContent: `${REASONS[reason].label}. ` }), REASONS[reason].advice];
      }
      if (!line) return ["Click the middle of a road to start a line."];
      return [
        line.points.length === 1
          ? "Click again a little farther along the road."
          : "Click farther along the road, or press Enter to finish.",
      ];
    },
    move(at) {
      // The view moves under a resting mouse, whose preview would strike out the run that has just been made.
      const byMouse = element("crosshair").hidden;
      if (
        clicked &&
        at &&
        (!byMouse || Math.hypot(...onScreen(at).map((value, axis) => value - clicked![axis])) > RESTING)
      )
        clicked = null;
      if (proposals.pointAt(clicked ? null : chooser(at)) || !at || clicked) lookAway();
      else connection.look("hover", at, show);
    },
    click(at, count) {
      clicked = onScreen(at);
      lookAway();
      if (count === 2) void connection.act("finish", { at_click: true });
      else if (count < 2 && !proposals.decide("accept", chooser(at))) void connection.act("click", at);
    },
    rightClick: (at) => proposals.decide("reject", chooser(at)) || finish(),
    key(name, at) {
      if (name === "enter" || name === "escape") finish();
      else if (name === "delete") void connection.act("delete", { pointer: at });
      else if ((name === "a" || name === "x") && !element("proposals").hidden)
        proposals.decide(name === "a" ? "accept" : "reject", at);
      else return false;
      return true;
    },
    leave() {
      proposals.pointAt(null);
      // Finishing would cost what can be redone. The line then stays open until an edit finishes it.
      void connection.act("finish", {}, (state) => state.active !== null && !state.can_redo);
    },
  };

  const erase: Tool = {
    hint: "Click a line to delete it. Ctrl+Z brings it back.",
    status: "Click a line to delete it. Esc goes back to tracing.",
    move(at) {
      if (!at) return lookAway();
      connection.look("probe", at, (found) => {
        preview.clear();
        previewPath(workspace, drawing.line(found.line)?.points, STRUCK_OUT);
      });
    },
    click: (at, count) => count < 2 && void connection.act("delete", { pointer: at, or_active: false }),
    key(name) {
      if (name === "escape") toolbox.take("trace");
      return name === "escape";
    },
  };
  return { trace, erase };
}
