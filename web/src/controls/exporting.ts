import { address, request } from "../shared/api";
import { saveFile } from "../shared/files";
import { element, createElement, notify, onClick, report } from "../shared/panel";
import type { Workspace } from "../shared/workspace";

const FILES = {
  mask: ["The mask", "-mask.tif", "A GeoTIFF on the image's grid, with your corrections."],
  masks: ["The masks", "-masks.zip", "A GeoTIFF for each image, with your corrections."],
  model: ["The model", ".model", "To load in another project, or for orthoscribe segment."],
  report: ["The report on the model", "-report.html", "How well it does on labels that it was not shown."],
  "road-model": ["The road model", "-roads.model", "To load in another project, or for orthoscribe roads --model."],
  labels: ["The labels", "-labels.tif", "A mask from which orthoscribe teach makes the same model."],
};
const IN_DEGREES: Record<string, string> = { geojson: "GeoJSON", osm: "OSM XML", kml: "KML" };
const EXCHANGE_NOTES: Record<string, string | undefined> = {
  osm: "Every line is a new way, and lines that meet share a node.",
  kml: "Each line is a placemark, with its fields.",
  dxf: "Each line is a polyline, on the layer of its class.",
};
const NETWORK = "The lines are split at their junctions, and name the nodes that they lead from and to.";
const EARLIER = "They are from before the model or the heights changed. Run again for those of the overlay. ";

export function addExport({ image, connection, toolbox }: Workspace): void {
  const dialog = element<HTMLDialogElement>("export-dialog");
  const [what, format] = ["export-what", "format"].map(element<HTMLSelectElement>);
  const tolerance = element<HTMLInputElement>("tolerance");
  const file = () => FILES[what.value as keyof typeof FILES] as string[] | undefined;
  const noun = () => (connection.state!.classes.length > 1 ? "object" : "crown");
  const ofLines = () => ["lines", "network"].includes(what.value);
  const earlier = () => what.value === "crowns" && connection.state?.earlier_crowns;
  tolerance.valueAsNumber = image.tolerance;
  element("unit").textContent = image.unit === "m" ? "metres" : image.unit;

  const describe = () => {
    for (const option of format.querySelectorAll<HTMLOptionElement>("[data-lines]"))
      option.hidden = option.disabled = !ofLines() || (!image.crs && option.value in IN_DEGREES);
    if (format.selectedOptions[0]?.disabled) format.selectedIndex = 0;
    const system =
      image.crs && format.value in IN_DEGREES ? `WGS 84, as ${IN_DEGREES[format.value]} demands` : image.crs;
    const coordinates = `Coordinates are in ${system ?? (image.unit === "px" ? "pixels" : "the image's map units")}.`;
    const exchange = EXCHANGE_NOTES[format.value];
    const revised = exchange
      ? `${exchange} Deleted lines are left out.`
      : "It keeps the layer's coordinate system, ids and fields. The field 'change' says which lines are kept, changed, new or deleted; deleted ones stay in it.";
    const lines = connection.state?.layer
      ? revised
      : `${coordinates} ${exchange ?? "Each line has its length and width."}`;
    element("export-note").textContent =
      file()?.[2] ??
      { lines, network: `${coordinates} ${NETWORK}`, points: "With their answers, for orthoscribe score." }[
        what.value
      ] ??
      `${earlier() ? EARLIER : ""}${coordinates} Each ${noun()} has its ${noun() === "object" ? "class, " : ""}area, diameter and confidence.`;
    element("format-row").hidden = Boolean(file());
    element("tolerance-row").hidden = !ofLines();
  };
  dialog.addEventListener("change", describe);

  onClick("export", () => {
    const { count, layer, crowns, earlier_crowns, downloads, sample } = connection.state!;
    const ofAreas = [
      ...(crowns && !earlier_crowns ? [["crowns", `The ${noun()}s`]] : []),
      ...Object.entries(FILES)
        .filter(([name]) => name !== "road-model" && (downloads as string[]).includes(name))
        .map(([name, [title]]) => [name, title]),
      ...(earlier_crowns ? [["crowns", `The earlier ${noun()}s, as you corrected them`]] : []),
    ];
    const ofRoads = count || layer ? [["lines", layer ? `${layer.file}, revised` : "The lines"]] : [];
    if (count) ofRoads.push(["network", "The lines as a network, with nodes"]);
    if (downloads.includes("road-model")) ofRoads.push(["road-model", FILES["road-model"][0]]);
    const all = { roads: ofRoads, areas: ofAreas, check: sample ? [["points", "The sample's points"]] : [] };
    const offered = [...new Set([all[toolbox.mode], ...Object.values(all)])].flat();
    if (!offered.length) return notify("There is nothing to export yet.");
    what.replaceChildren(...offered.map(([value, textContent]) => createElement("option", { value, textContent })));
    if (layer && format.querySelector(`[value="${CSS.escape(layer.suffix.slice(1))}"]`))
      format.value = layer.suffix.slice(1);
    describe();
    dialog.showModal();
  });

  const download = async () => {
    await connection.settled();
    const layer = what.value === "lines" && connection.state?.layer;
    const zipped = format.value === "shp" || (what.value === "network" && ["geojson", "fgb"].includes(format.value));
    const ending =
      file()?.[1] ??
      `${earlier() ? "-earlier" : ""}-${layer ? "revised" : what.value.replace("lines", "roads").replace("crown", noun())}.${zipped ? "zip" : format.value}`;
    const name = (layer ? layer.file : image.name).replace(/\.[^.]*$/, "") + ending;
    const query: [string, string][] = zipped ? [["name", name.replace(/\.zip$/, "")]] : [];
    if (ofLines()) query.push(["tolerance", tolerance.value]);
    const route = what.value === "lines" ? "export" : `export-${what.value}`;
    const url = file() ? address(`download/${what.value}`) : address(`${route}/${format.value}`, query);
    await saveFile(await request(url), name);
  };
  dialog.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    download().catch(report);
  });
}
