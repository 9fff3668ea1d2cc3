/** The tools that change finished lines. */

import type { Pixel } from "../shared/api";
import { reshaping } from "../shared/reshaping";
import type { Tool } from "../shared/toolbox";
import type { Workspace } from "../shared/workspace";
import type { Selection } from "./selection";

export function editingTools(workspace: Workspace, selection: Selection): Record<string, Tool> {
  const { connection, toolbox } = workspace;
  const selected = () => selection.line?.number ?? null;
  const { gestures, gripping, look, pick } = reshaping(workspace, {
    kind: "lines",
    selected,
    paths: () => (selection.line ? [selection.line.points] : []),
    select: (number) => selection.select(number),
  });
  const back = (name: string) => {
    if (name === "escape") toolbox.take("select");
    return name === "escape";
  };

  const select: Tool = {
    ...gestures,
    hint: "Click a line to select it. Drag a vertex to move it, or drag between two to add one. Junctions move together; hold Alt to move one line alone, without snapping.",
    status: () => [
      selection.line
        ? "Drag a vertex, or right-click to remove it. Delete deletes the line."
        : "Click a line to select it.",
    ],
    key(name, at) {
      if (name !== "delete") return gestures.key!(name, at);
      void connection.act("delete", { line: selected(), pointer: selection.line ? null : at });
      return true;
    },
  };

  const split: Tool = {
    hint: "Click a line where it should be split. Both parts keep its name and fields.",
    status: "Click where a line should be split. Esc goes back to editing.",
    move: (at) => look(at, {}, "Split here"),
    click: (at, count) =>
      count < 2 &&
      pick(at, async (line, point) => {
        if (line !== null && (await connection.act("split", { line, point }))) selection.select(line);
      }),
    key: back,
  };

  const join: Tool = {
    hint: "Click one line, then another that ends beside it. The whole keeps the first one's direction and fields.",
    status: () => [
      selection.line
        ? "Click the line to join to the selected one. Esc goes back to editing."
        : "Click the first of the two lines.",
    ],
    move: (at) => look(at, { line: null }, selection.line && "Join"),
    click: (at, count) =>
      count < 2 &&
      pick(
        at,
        async (other) => {
          const line = selected();
          if (line === null || other === null || line === other) return selection.select(other);
          const update = await connection.act("join", { line, other });
          if (!update) return;
          selection.select(update.removed.includes(line) ? other : line);
          if (toolbox.name === "join") toolbox.take("select");
        },
        () => null,
      ),
    key: back,
  };

  let via: Pixel[] = [];
  const retrace: Tool = {
    hint: "Click the line where it starts to go wrong, then along the right road, and last on the line again. The stretch between is replaced.",
    status: () => [
      via.length
        ? "Click along the road, and on the line again to end. Esc gives up."
        : "Click the line where it starts to go wrong.",
    ],
    move: (at) => look(at, { via }),
    click: (at) =>
      pick(at, (line, point) => {
        if (!via.length) {
          selection.select(line);
          via = line === null ? [] : [point];
        } else if (line !== null && line === selected()) {
          void connection.act("retrace", { line, via: [...via, at.point] });
          via = [];
        } else via = [...via, at.point];
        look(at, { via });
        toolbox.say();
      }),
    key(name) {
      if (!via.length || !["escape", "backspace", "ctrl+z"].includes(name)) return back(name);
      via = name === "escape" ? [] : via.slice(0, -1);
      look(null);
      toolbox.say();
      return true;
    },
    leave: () => (via = []),
  };

  const bridge: Tool = {
    hint: "Click where two lines cross to make it a bridge: they get no junction there. Click it again to make it a junction.",
    status: "Click a crossing to make it a bridge, or a bridge to make it a junction.",
    move: (at) => look(at),
    click: (at, count) => count < 2 && void connection.act("bridge", gripping(at)),
    key: back,
  };

  const resume: Tool = {
    hint: "Click near the end of the selected line that you want to go on from.",
    status: "Click near the end to go on from. Esc goes back to editing.",
    click: (at) =>
      selection.line ? void connection.act("continue", { ...at, line: selection.line.number }) : toolbox.take("select"),
    key: back,
  };
  return { select, split, join, retrace, bridge, continue: resume };
}
