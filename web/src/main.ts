import "ol/ol.css";
import "./style.css";
import { ask, type ImageFacts, type Update } from "./api";
import { Connection } from "./connection";
import { Drawing } from "./drawing";
import { addExport } from "./exporting";
import { Follower } from "./follow";
import { addGestures, type Controls } from "./gestures";
import { fit, imageMap, rememberView } from "./image";
import * as panel from "./panel";
import { Proposals } from "./proposals";

function start(image: ImageFacts): void {
  const target = panel.element("map");
  const map = imageMap(target, image);
  const viewRestored = rememberView(map);
  const drawing = new Drawing(map);
  const follower = new Follower(map, drawing);
  let state: Update | undefined;

  const connection = new Connection({
    update(update, cause) {
      drawing.update(update);
      const active = drawing.line(update.active);
      if (active && cause === "click") follower.run(active, update.stop_reason);
      else follower.show(active, update.stop_reason);
      if (active && (cause === "undo" || cause === "redo" || (!state && !viewRestored))) {
        follower.bringIntoView(active, 0.02, 0);
      }
      drawing.showHint(update.count || active ? null : image.first_click);
      state = update;
      controls.tracing = active !== undefined;
      proposals.refresh();
      if (cause) panel.clearProblems();
      panel.showTally(update, image);
      panel.showStatus(update, active, controls.erasing);
    },
    hover: (hover) => drawing.showHover(hover, controls.erasing),
    busy: (busy) => target.setAttribute("aria-busy", String(busy)),
    problem: panel.report,
  });

  const proposals = new Proposals(map, connection);
  const controls: Controls = {
    erasing: false,
    tracing: false,
    setErasing(erasing) {
      controls.erasing = erasing;
      target.classList.toggle("erasing", erasing);
      panel.element("erase").setAttribute("aria-pressed", String(erasing));
      drawing.showHover(null, erasing);
      if (state) panel.showStatus(state, drawing.line(state.active), erasing);
    },
    showLines: (visible) => drawing.setVisible(visible),
    fit: () => fit(map, image),
  };

  panel.showImage(image);
  panel.addScaleBar(map, image);
  panel.addKeys();
  addGestures(map, connection, proposals, controls);
  addExport(image, connection);
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) connection.refresh();
  });
  connection.refresh();
  target.focus();
}

ask<ImageFacts>("image").then(start).catch(panel.report);
