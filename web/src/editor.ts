/** The page of an open project, put together. */

import { addAreas } from "./areas/areas";
import { addClassesDialog } from "./areas/classes";
import { Legend } from "./areas/legend";
import { addModel } from "./areas/model";
import { addOverlay } from "./areas/overlay";
import { paintingTools } from "./areas/painting";
import { borderTool } from "./areas/polygons/borders";
import { pickingTool } from "./areas/polygons/picking";
import { addPolygons } from "./areas/polygons/polygons";
import { addReport } from "./areas/report";
import { addSteps } from "./areas/steps";
import { checkingTools } from "./check/checking";
import { addDisplay } from "./controls/display";
import { addExport } from "./controls/exporting";
import { addOverview } from "./controls/overview";
import { Drawing } from "./roads/drawing";
import { editingTools } from "./roads/editing";
import { addRoadModel } from "./roads/model";
import { Proposals } from "./roads/proposals";
import { addReview } from "./roads/review";
import { Selection } from "./roads/selection";
import { tracingTools } from "./roads/tracing";
import type { ImageFacts } from "./shared/api";
import { Connection } from "./shared/connection";
import { fit, glassOver, imageMap, rememberView } from "./shared/image";
import { addInput } from "./shared/input";
import { Jobs } from "./shared/jobs";
import { addKeys } from "./shared/keys";
import * as panel from "./shared/panel";
import { Preview } from "./shared/preview";
import { Toolbox } from "./shared/toolbox";
import type { Workspace } from "./shared/workspace";

export function showWorkspace(image: ImageFacts, hintsSeen: string[]): void {
  panel.element("workspace").hidden = false;
  const target = panel.element("map");
  const map = imageMap(target, image);
  const glass = glassOver(map, panel.element("glass"));
  const viewRestored = rememberView(map);
  const connection = new Connection();
  const toolbox = new Toolbox(connection, hintsSeen);
  const jobs = new Jobs(connection);
  const workspace: Workspace = { image, map, glass, connection, jobs, toolbox, preview: new Preview(glass) };
  connection.onUpdate((update, cause) => {
    workspace.preview.clear();
    if (cause) panel.clearProblems();
    if (cause === "undo") panel.notify(`Undid ${update.to_redo}.`, "history");
    if (cause === "redo") panel.notify(`Redid ${update.to_undo}.`, "history");
    panel.showTally(update, image);
  });
  toolbox.onChange(() => workspace.preview.clear());

  const drawing = new Drawing(workspace);
  const selection = new Selection(workspace, drawing);
  const proposals = new Proposals(workspace);
  const legend = new Legend(workspace);
  toolbox.add({
    ...tracingTools(workspace, drawing, proposals, viewRestored),
    ...editingTools(workspace, selection),
    ...paintingTools(workspace, legend),
    pick: pickingTool(workspace, legend),
    border: borderTool(workspace, legend),
    vertices: addPolygons(workspace, legend),
    ...checkingTools(workspace),
  });
  addKeys(workspace, addInput(workspace));
  for (const add of [addAreas, addOverlay, addClassesDialog]) add(workspace, legend);
  for (const add of [addSteps, addReport, addOverview, addModel, addDisplay, addExport]) add(workspace);
  addReview(workspace, selection);
  addRoadModel(workspace);

  panel.showImage(image);
  panel.addScaleBar(map, image);
  panel.onClick("fit", () => fit(map, image));
  panel.onClick("undo", () => connection.act("undo", {}));
  panel.onClick("redo", () => connection.act("redo", {}));
  panel.onClick("help", () => panel.element<HTMLDialogElement>("keys-dialog").showModal());
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) connection.refresh();
  });
  connection.refresh();
  jobs.join(); // one may have been started before a reload
  target.focus();
}
