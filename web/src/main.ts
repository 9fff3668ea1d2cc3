import "ol/ol.css";
import "./style.css";
import { showWorkspace } from "./editor";
import { get, project } from "./shared/api";
import { report } from "./shared/panel";
import { showStart } from "./start/start";

async function begin(): Promise<void> {
  for (const button of document.querySelectorAll("[data-close]")) {
    button.addEventListener("click", () => button.closest("dialog")!.close());
  }
  const home = await get("home");
  if (!project && (!home.has_project || location.search === "?start")) return showStart(home);
  try {
    showWorkspace(await get("image"), home.hints_seen);
  } catch (error) {
    showStart(home);
    throw error;
  }
}

begin().catch(report);
