/** The page that opens an image or a recent project. */

import { type Body, post, Problem, type Schemas } from "../shared/api";
import { chooseFile, entryButton } from "../shared/files";
import { clearProblems, element, report } from "../shared/panel";

async function open(wanted: Body<"open">): Promise<void> {
  const start = element<HTMLElement>("start");
  clearProblems();
  start.inert = true;
  element("opening").textContent = "Opening… The very first time, that takes a little longer.";
  try {
    location.assign(`?project=${(await post("open", wanted)).project}`);
  } catch (error) {
    start.inert = false;
    element("opening").textContent = "";
    if (!(error instanceof Problem)) throw error;
    if (error.kind === "MissingImageError") {
      const found = await chooseFile("image", `${error.message} Where is it now?`);
      if (found) await open({ ...wanted, image: found.path });
    } else if (error.kind === "ProjectPlaceError" && !wanted.image) {
      const found = await chooseFile("folder", error.message);
      if (found) await open({ ...wanted, folder: found.path });
    } else throw error;
  }
}

export function showStart(home: Schemas["Home"]): void {
  element("start").hidden = false;
  element("browse").focus();
  const near = home.recent.at(0)?.path.replace(/[^/\\]*$/, "");
  element("browse").addEventListener("click", () => {
    chooseFile("image", "Open an image or a project", near)
      .then((chosen) => chosen && open({ path: chosen.path }))
      .catch(report);
  });
  element("recent").append(
    ...home.recent.map((entry) => entryButton(entry, () => void open({ path: entry.path }).catch(report), entry.path)),
  );
  // The browser may bring the page back as it was left, in mid-opening.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
