/** The tools that change finished lines. */

import { type Pixel, type Pointer, post, type Schemas } from "../shared/api";
import { toMap } from "../shared/image";
import { path, spot, styledFeature } from "../shared/layers";
import { report } from "../shared/panel";
import { line, PREVIEW, ring } from "../shared/styles";
import type { Tool } from "../shared/toolbox";
import type { Workspace } from "../shared/workspace";
import type { Selection } from "./selection";

const GRIP = 8; // screen pixels

export function editingTools(
  { map, connection, toolbox, preview }: Workspace,
  selection: Selection,
): Record<string, Tool> {
  const selected = () => selection.line?.number ?? null;
  const grip = () => GRIP * map.getView().getResolution()!;
  /** Alt suspends snapping, but the pointer must still be able to pick a line. */
  const gripping = (at: Pointer) => ({ ...at, reach: grip() });

  const show = (label?: string) => (found: Schemas["Probed"]) => {
    preview.clear();
    preview.addFeatures(
      found.paths
        .filter((points) => points.length > 1)
        .map((points) => styledFeature(path(points), line(PREVIEW, 2, [5, 6]))),
    );
    if (found.line !== null || found.paths.length)
      preview.addFeature(styledFeature(spot(found.point), ring(PREVIEW, 6, label)));
  };
  const look = (at: Pointer | null, more: Partial<Schemas["Probe"]> = {}, label?: string) => {
    if (at) return connection.look("probe", { ...gripping(at), line: selected(), ...more }, show(label));
    connection.lookAway();
    preview.clear();
  };
  /** Clicks are dealt with in order, though each must first ask what is under it. */
  let clicks = Promise.resolve();
  const pick = (at: Pointer, then: (line: number | null, point: Pixel) => unknown, line = selected) => {
    const where = gripping(at);
    clicks = clicks
      .then(() => connection.settled())
      .then(() => post("probe", { ...where, line: line() }))
      .then((found) => void then(found.line, found.point))
      .catch(report);
  };
  const back = (name: string) => {
    if (name === "escape") toolbox.take("select");
    return name === "escape";
  };

  /** The vertex that a drag from here takes hold of, which the server may yet find to be a junction nearby. */
  let held: Promise<Pixel> | null = null;
  const hold = (point: Pixel) =>
    (held ??= post("probe", { point, reach: grip(), line: selected() }).then((found) => found.point));
  const removeVertex = (at: Pointer | null) => {
    if (at && selection.line) void connection.act("remove-vertex", { ...gripping(at), line: selection.line.number });
  };

  const select: Tool = {
    hint: "Click a line to select it. Drag a vertex to move it, or drag between two to add one. Junctions move together; hold Alt to move one line alone, without snapping.",
    status: () => [
      selection.line
        ? "Drag a vertex, or right-click to remove it. Delete deletes the line."
        : "Click a line to select it.",
    ],
    move: (at) => look(at),
    click: (at) => pick(at, (number) => selection.select(number)),
    rightClick: removeVertex,
    grabs({ point }) {
      held = null;
      if (!selection.line) return false;
      const [x, y] = path(selection.line.points).getClosestPoint(toMap(point));
      return Math.hypot(x - point[0], y + point[1]) <= grip();
    },
    drag: ([start], at) => void hold(start).then((dragged) => held && look(at, { dragged, reach: at.reach }), report),
    drop([start], at) {
      const line = selected()!;
      hold(start).then((dragged) => connection.act("move-vertex", { ...at, line, dragged }), report);
      held = null;
      connection.lookAway();
    },
    key(name, at) {
      if (name === "escape") selection.select(null);
      else if (name === "delete")
        void connection.act("delete", { line: selected(), pointer: selection.line ? null : at });
      else if (name === "shift+delete") removeVertex(at);
      else return false;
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
