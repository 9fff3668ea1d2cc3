import { type ImageFacts, request } from "./api";
import type { Connection } from "./connection";
import { element, notify, report } from "./panel";

export function addExport(image: ImageFacts, connection: Connection): void {
  const dialog = element<HTMLDialogElement>("export-dialog");
  const format = element<HTMLSelectElement>("format");
  const tolerance = element<HTMLInputElement>("tolerance");
  tolerance.valueAsNumber = image.tolerance;
  element("unit").textContent = image.unit === "m" ? "metres" : image.unit;

  const describe = () => {
    const system = image.crs && format.value === "geojson" ? "WGS 84, as GeoJSON demands" : image.crs;
    const coordinates = system ?? (image.unit === "px" ? "pixels" : "the image's map units");
    element("export-crs").textContent = `Coordinates are in ${coordinates}. Each line has its length and width.`;
  };
  format.addEventListener("change", describe);
  describe();

  const download = async () => {
    await connection.settled();
    const response = await request(`export/${format.value}?tolerance=${encodeURIComponent(tolerance.value)}`);
    const name = `${image.name.replace(/\.[^.]*$/, "")}-roads.${format.value === "shp" ? "zip" : format.value}`;
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    notify(`Exported ${name}`);
  };
  element("export").addEventListener("click", () => dialog.showModal());
  element("cancel-export").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => element("map").focus());
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    download().catch(report);
  });
}
