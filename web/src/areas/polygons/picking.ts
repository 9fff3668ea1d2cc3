/** The tool that outlines an object at a click, and the proposals of more like it. */

import { type Pixel, type Pointer, post, type Schemas } from "../../shared/api";
import { corners, toMap } from "../../shared/image";
import { area, latestOnly, path, rectangle, styledFeature, vectors } from "../../shared/layers";
import { element, notify, onClick, report } from "../../shared/panel";
import { line, PREVIEW, PROPOSED } from "../../shared/styles";
import type { Tool } from "../../shared/toolbox";
import type { Workspace } from "../../shared/workspace";
import type { Legend } from "../legend";

type Outline = Schemas["Outlines"]["outlines"][number];

export function pickingTool({ map, connection, toolbox, preview }: Workspace, legend: Legend): Tool {
  const offered = vectors(map, { zIndex: 5, className: "of-areas" });
  const acceptAll = element("accept-outlines");
  let proposals: Outline[] = [];
  let proposedClass = 0;

  const offer = (outlines: Outline[]) => {
    proposals = outlines;
    offered.clear();
    offered.addFeatures(outlines.map((each) => styledFeature(area(each), line(PROPOSED, 2, [6, 4]))));
    acceptAll.hidden = !outlines.length;
    acceptAll.firstElementChild!.textContent = `Accept ${outlines.length}`;
    toolbox.say();
  };
  const proposalAt = ({ point }: Pointer) => proposals.find((each) => area(each).intersectsCoordinate(toMap(point)));
  const accept = (outlines: Outline[]) => {
    offer(proposals.filter((each) => !outlines.includes(each)));
    return connection.act("accept-objects", { outlines, class_value: proposedClass });
  };
  const findMore = async () => {
    toolbox.take("pick");
    await connection.settled();
    proposedClass = legend.chosen.value;
    offer((await post("similar-objects", { corners: corners(map), class_value: proposedClass })).outlines);
    if (!proposals.length) notify("Nothing else in view is like your polygons.");
  };
  onClick("find-more", latestOnly(findMore, element("find-more"), report));
  onClick("accept-outlines", () => accept(proposals));

  const show = (outlines: Outline[]) => {
    preview.clear();
    preview.add(...outlines.map((each) => styledFeature(area(each), line(PREVIEW, 2))));
  };
  const message = (gesture: Schemas["Pick"]["gesture"], points: Pixel[]) => ({
    gesture,
    points,
    class_value: legend.chosen.value,
  });
  const pick = (gesture: Schemas["Pick"]["gesture"], points: Pixel[]) => {
    connection.lookAway();
    legend.show(legend.chosen.value);
    void connection.act("pick-object", message(gesture, points));
  };
  const gestureOf = (at: Pointer) => (at.straight ? "add" : at.reach ? "take" : "remove");

  return {
    hint: "Point at a roof, a crown or a pond to see its outline, and click to take it. Shift+click adds to it, a right click takes from it, and dragging a box narrows it down. Each outline teaches the next.",
    status: () => [
      proposals.length
        ? "Click a proposal to accept it, or right-click to drop it. Esc drops them all."
        : "Click an object, or drag a box round it. Shift+click adds to the last, and a right click takes from it.",
    ],
    move(at) {
      const proposal = at && proposalAt(at);
      if (at && !proposal)
        return connection.look("hover-object", message(gestureOf(at), [at.point]), (found) => show(found.outlines));
      connection.lookAway();
      show(proposal ? [proposal] : []);
    },
    click(at, count) {
      const proposal = proposalAt(at);
      if (count > 1) return;
      if (proposal && gestureOf(at) === "take") void accept([proposal]);
      else pick(gestureOf(at), [at.point]);
    },
    rightClick(at) {
      const proposal = proposalAt(at);
      if (proposal) offer(proposals.filter((each) => each !== proposal));
      else pick("remove", [at.point]);
    },
    grabs: () => true,
    drag(points) {
      const box = rectangle(points);
      connection.lookAway();
      preview.clear();
      preview.add(styledFeature(path([...box, box[0]]), line(PREVIEW, 1.5, [5, 5])));
    },
    drop: (points) => pick("box", [points[0], points.at(-1)!]),
    key(name) {
      if (name !== "escape" || !proposals.length) return false;
      offer([]);
      return true;
    },
    leave: () => offer([]),
  };
}
