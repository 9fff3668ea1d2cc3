/** The page that opens an image, an address or a recent project. */

import { type Body, post, Problem, type Schemas } from "../shared/api";
import { chooseFile, entryButton } from "../shared/files";
import { clearProblems, element, report } from "../shared/panel";

/** The project that waits for the address of its imagery, which it does not keep. */
let waiting: string | undefined;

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
    if (error.kind === "MissingAddressError") {
      waiting = wanted.path;
      element("address-label").textContent = `${error.message} Paste it here.`;
      element("address").focus();
    } else if (error.kind === "MissingAreaError" && !wanted.image) {
      const found = await chooseFile("zones", "A service has no edge. Choose the polygons of the ground to work on.");
      if (found) await open({ ...wanted, area: found.path, area_layer: found.layer });
    } else if (error.kind === "MissingImageError") {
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
  element("address-form").addEventListener("submit", (event) => {
    event.preventDefault();
    const address = element<HTMLInputElement>("address").value.trim();
    open(waiting ? { path: waiting, image: address } : { path: address }).catch(report);
  });
  element("recent").append(
    ...home.recent.map((entry) => entryButton(entry, () => void open({ path: entry.path }).catch(report), entry.path)),
  );
  // The browser may bring the page back as it was left, in mid-opening.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
}
