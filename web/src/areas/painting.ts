/** The tools that label the image, and those that draw, cut and merge polygons. */

import { Circle, Polygon } from "ol/geom";
import type { Pixel, Pointer, Schemas } from "../shared/api";
import { toMap } from "../shared/image";
import { onKey } from "../shared/keys";
import { path, rectangle, spot, styledFeature, vectors } from "../shared/layers";
import { element } from "../shared/panel";
import { BACKGROUND, brushStyle, dot, DROPPED, line, PREVIEW } from "../shared/styles";
import type { Tool } from "../shared/toolbox";
import type { Workspace } from "../shared/workspace";
import type { Legend } from "./legend";

export function paintingTools(
  { map, glass, connection, toolbox, preview }: Workspace,
  legend: Legend,
): Record<string, Tool> {
  const size = element<HTMLInputElement>("brush");
  const radius = () => Math.max((size.valueAsNumber / 2) * map.getView().getResolution()!, 0.5);
  // Apart from the preview, which each answer clears: a stroke in the making must outlast the answer to the last.
  const sketching = vectors(glass, { zIndex: 8 });
  const sent = vectors(glass, { zIndex: 8 });
  toolbox.onChange(() => sketching.clear());
  const send = (action: Promise<unknown>) => {
    const features = sketching.getFeatures();
    sketching.clear();
    sent.addFeatures(features);
    void action.then(() => sent.removeFeatures(features));
  };
  const draw = (...features: ReturnType<typeof styledFeature>[]) => {
    sketching.clear();
    sketching.addFeatures(features);
  };

  let last: Pointer | null = null;
  const showBrush = (at: Pointer | null) => {
    last = at;
    preview.clear();
    if (at) preview.add(styledFeature(new Circle(toMap(at.point), radius()), line(PREVIEW, 1)));
  };
  const resize = (steps: number) => {
    size.stepUp(steps);
    toolbox.tool.move?.(last);
  };
  onKey("[", () => resize(-2), "areas");
  onKey("]", () => resize(2), "areas");

  /** The chosen class, if this kind of label has one. It is shown again if it was hidden. */
  const classFor = (kind: string) => {
    if (kind !== "target" && kind !== "object") return null;
    legend.show(legend.chosen.value);
    return legend.chosen.value;
  };

  const brush = (kind: Schemas["Brush"]["kind"], hint: string, status: Tool["status"]): Tool => {
    const drag = (points: Pixel[], at: Pointer) => {
      const color = { target: legend.chosen.colour, background: BACKGROUND, erase: PREVIEW }[kind];
      draw(styledFeature(path([points[0], ...points]), brushStyle(color, size.valueAsNumber)));
      showBrush(at);
    };
    const drop = (points: Pixel[]) =>
      send(connection.act("brush", { kind, points, radius: radius(), class_value: classFor(kind) }));
    return {
      hint,
      status,
      move: (at) => {
        sketching.clear();
        showBrush(at);
      },
      grabs: () => true,
      drag,
      drop,
      click: (at, count) => {
        if (count > 1) return;
        drag([at.point], at);
        drop([at.point]);
      },
    };
  };

  const ACTIONS = {
    object: (points: Pixel[]) => connection.act("draw-polygon", { points, class_value: classFor("object") }),
    plot: (points: Pixel[]) => connection.act("outline", { kind: "plot", points }),
    hole: (points: Pixel[]) => connection.act("cut-hole", { points, hidden: legend.hidden }),
  };

  /** By one drag, or corner by corner. */
  const outline = (
    kind: "object" | "plot" | "hole",
    ringOf: (points: Pixel[]) => Pixel[],
    hint: string,
    status: string,
  ): Tool => {
    let corners: Pixel[] = [];
    const show = (ring: Pixel[]) =>
      draw(
        ...(ring.length > 1
          ? [
              styledFeature(
                new Polygon([[...ring, ring[0]].map(toMap)]),
                line(kind === "object" ? legend.chosen.colour : PREVIEW, 2),
              ),
            ]
          : []),
        ...corners.map((corner) => styledFeature(spot(corner), dot(PREVIEW, 3))),
      );
    const close = (points: Pixel[]) => {
      corners = [];
      if (points.length) send(ACTIONS[kind](points));
      toolbox.say();
    };
    return {
      hint,
      status: () => [
        corners.length ? "Click the next corner. Enter or a double click closes it; Esc gives up." : status,
      ],
      move: (at) => show(corners.length && at ? [...corners, at.point] : corners),
      grabs: () => !corners.length,
      drag: (points) => show(ringOf(points)),
      drop: (points) => close(ringOf(points)),
      click(at, count) {
        if (count > 1) return corners.length > 2 && close(corners);
        corners = [...corners, at.point];
        show(corners);
        toolbox.say();
      },
      rightClick: () => close(corners),
      key(name) {
        if (!corners.length || !["enter", "escape", "backspace", "ctrl+z"].includes(name)) return false;
        if (name === "enter") close(corners);
        else {
          corners = name === "escape" ? [] : corners.slice(0, -1);
          show(corners);
        }
        toolbox.say();
        return true;
      },
      leave: () => close(corners.length > 2 ? corners : []),
    };
  };

  const crown = (kind: Schemas["CrownEdit"]["kind"], hint: string, status: string): Tool => ({
    hint,
    status,
    move: () => sketching.clear(),
    grabs: () => true,
    drag: (points) => draw(styledFeature(path(points), line(kind === "delete" ? DROPPED : PREVIEW, 2.5))),
    drop: (points) => send(connection.act("edit-crowns", { kind, points, hidden: legend.hidden })),
    click: (at, count) =>
      count < 2 && send(connection.act("edit-crowns", { kind, points: [at.point], hidden: legend.hidden })),
  });

  const PAN = "Drag with the right button to pan.";
  return {
    target: brush(
      "target",
      "Click Trees, Buildings or Land cover. Or paint a few strokes on what you want found, then press B and paint some of everything else. What you leave unpainted is not taught.",
      () => [`Paint on ${legend.several ? legend.chosen.name : "the target"}. ${PAN}`],
    ),
    background: brush(
      "background",
      "Paint on all that is not the target: lawn, roofs, roads, shadows. Then paint wherever the overlay is wrong, or press N to go where it is most in doubt.",
      () => [`Paint on what is ${legend.several ? "of no class" : "not the target"}. ${PAN}`],
    ),
    rub: brush(
      "erase",
      "Rub out paint. A plot whose border you touch goes whole. To remove a polygon, press D.",
      `Rub out labels. ${PAN}`,
    ),
    object: outline(
      "object",
      (points) => points,
      "Drag round one object, or click its corners. Your polygons also teach where one object ends and the next begins, which counts need.",
      "Drag round one object, or click its corners.",
    ),
    plot: outline(
      "plot",
      rectangle,
      "Mark ground on which you have outlined or painted every object. All the rest of it is then taught as background.",
      "Drag a rectangle, or click corners, round ground that is completely labelled.",
    ),
    hole: outline(
      "hole",
      (points) => points,
      "Drag round a courtyard or an island, or click its corners, to cut it out of the polygon.",
      "Drag round what is to be cut out, or click its corners.",
    ),
    uproot: crown(
      "delete",
      "Click a polygon to delete it, or drag through several. A new run will not bring it back.",
      "Click a polygon to delete it, or drag through several.",
    ),
    divide: crown(
      "split",
      "Drag right across a polygon, from outside to outside, where it should be split.",
      "Drag across a polygon to split it.",
    ),
    merge: crown(
      "merge",
      "Drag from one polygon into the next to make them one.",
      "Drag through the polygons that are one.",
    ),
  };
}
