/** The last two steps: drawing a sample to check, and the report by ward for one year or two. */

import { address, get, request } from "../shared/api";
import { chooseFile, saveFile } from "../shared/files";
import { area, latestOnly, styledFeature, vectors } from "../shared/layers";
import { countOf, element, onClick, report } from "../shared/panel";
import { ward } from "../shared/styles";
import type { Workspace } from "../shared/workspace";
import { hasMask } from "./model";

const typed = (id: string) => element<HTMLInputElement>(id).value.trim() || null;

export function addReport({ map, image, connection, jobs, toolbox }: Workspace): void {
  const years = element<HTMLSelectElement>("years");
  const ofChange = () => years.value === "2";
  const show = () => {
    const state = connection.state;
    if (!state) return;
    const { sample, wards, later, later_mapped, model } = state;
    const lacksLater = ofChange() && !later_mapped;
    element("later-year").hidden = element("later-date-row").hidden = !ofChange();
    element("later-name").textContent = later && `${later}${later_mapped ? " is mapped." : " is not mapped yet."}`;
    element("run-later").disabled = !later || !model?.fits_classes || jobs.kind !== null;
    element("wards").textContent = wards && `${wards.file}: ${countOf(wards.count, "ward")}`;
    element("drop-wards").hidden = !wards;
    element("draw-sample").disabled = !hasMask(state) || lacksLater;
    element("draw-sample").textContent = sample ? "Draw a new sample" : "Draw a sample";
    element("answer-sample").hidden = !sample?.point;
    element("sample-state").textContent = sample
      ? `${sample.answered} of ${countOf(sample.total, "point")} answered${sample.of_change ? ", of two years" : ""}.`
      : hasMask(state)
        ? "Judge some random points by eye, and the report gives a corrected figure with its interval."
        : "Run on the whole image first.";
    for (const id of ["get-report", "get-tables"])
      element(id).disabled = !(hasMask(state) || state.crowns) || lacksLater;
  };

  const outlines = vectors(map, { zIndex: 4, className: "of-areas" });
  const drawWards = latestOnly(
    async () => {
      outlines.clear();
      const found = await get("wards");
      outlines.addFeatures(found.outlines.map((parts, index) => styledFeature(area(parts), ward(found.names[index]))));
    },
    element("wards"),
    report,
  );
  let [knownWards, hadLater] = ["null", false];
  connection.onUpdate(({ wards, later_mapped }) => {
    if (knownWards !== (knownWards = JSON.stringify(wards))) drawWards();
    if (later_mapped && !hadLater) years.value = "2";
    hadLater = later_mapped;
    show();
  });
  jobs.onChange(show);
  years.addEventListener("change", show);

  onClick("load-wards", async () => {
    const chosen = await chooseFile("zones", "Load the wards", image.folder);
    if (chosen) await connection.act("load-wards", chosen);
  });
  onClick("drop-wards", () => connection.act("drop-wards", {}));
  onClick("choose-later", async () => {
    const chosen = await chooseFile("image", "Load the later image", image.folder);
    const loaded = chosen && (await connection.act("load-later", chosen));
    // Starting a job would discard another's result that is still waiting.
    if (loaded && !loaded.later_mapped && !element("run-later").disabled) await jobs.start("later", "normal");
  });
  onClick("run-later", () => jobs.start("later", "normal"));
  onClick("draw-sample", async () => {
    const precision = Number(element<HTMLSelectElement>("precision").value);
    if (await connection.act("draw-sample", { precision, change: ofChange() })) toolbox.take("check");
  });
  onClick("answer-sample", () => toolbox.take("check"));

  const download = (id: string, all_files: boolean) => {
    const make = async () => {
      await connection.settled();
      const heading = { title: typed("report-title"), date: typed("report-date"), later_date: typed("later-date") };
      const response = await request(address("report"), { ...heading, change: ofChange(), all_files });
      const stem = `${image.name.replace(/\.[^.]*$/, "")}-${ofChange() ? "change" : "cover"}`;
      await saveFile(response, `${stem}.${all_files ? "zip" : "html"}`);
    };
    onClick(id, latestOnly(make, element(id), report));
  };
  download("get-report", false);
  download("get-tables", true);
}
