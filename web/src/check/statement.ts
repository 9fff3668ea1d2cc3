/** What the answers so far say of the ground and of the map, in a dialog. */

import { post, type Schemas } from "../shared/api";
import { countOf, createElement, element } from "../shared/panel";

type Estimate = Schemas["Estimate"];

const number = (value: number, digits: number) =>
  value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

/** The estimate with its interval below it, both multiplied by `scale`. */
function withInterval(figures: Estimate | null, scale: number, digits: number, unit = ""): (string | Node)[] {
  if (!figures) return ["–"];
  const [estimate, low, high] = [figures.estimate, figures.low, figures.high].map((each) =>
    number(each * scale, digits),
  );
  return [estimate + unit, createElement("small", { textContent: `${low} to ${high}` })];
}

function fillTable(id: string, titles: string[], rows: [string, ...(string | Node)[][]][]): void {
  const table = element<HTMLTableElement>(id);
  table.replaceChildren();
  const heading = table.insertRow();
  heading.append(...titles.map((textContent) => createElement("th", { textContent, scope: "col" })));
  for (const [name, ...cells] of rows) {
    const row = table.insertRow();
    row.append(createElement("th", { textContent: name, scope: "row" }));
    for (const cell of cells) row.insertCell().append(...cell);
  }
}

/** Of the mask or folder at `path`, or without one, of the last run. */
export async function showStatement(path?: string): Promise<void> {
  const statement = await post("statement", { path });
  const { classes, area } = statement;
  const [size, unit] = statement.unit === "m" ? [area / 1e4, "ha"] : [area, statement.unit === "px" ? "px" : "units²"];
  const digits = size < 1000 ? 2 : 0;
  const { estimate, low, high } = statement.overall_accuracy;
  element("statement-summary").textContent =
    `From ${countOf(statement.points, "point")} on ${number(size, digits)} ${unit}, with 95% intervals. The map's ` +
    `overall accuracy is ${number(100 * estimate, 1)}% (${number(100 * low, 1)} to ${number(100 * high, 1)}).`;
  fillTable(
    "statement-classes",
    ["Class", "Share", `Area, ${unit}`, "The map shows", "User's accuracy", "Producer's accuracy"],
    classes.map((name) => [
      name,
      withInterval(statement.class_cover[name], 100, 1, "%"),
      withInterval(statement.class_cover[name], size, digits),
      [`${number(100 * statement.class_cover[name].mapped, 1)}%`],
      withInterval(statement.users_accuracy[name], 100, 0, "%"),
      withInterval(statement.producers_accuracy[name], 100, 0, "%"),
    ]),
  );
  fillTable(
    "statement-matrix",
    ["Map \\ your answers", ...classes],
    classes.map((name, row) => [name, ...statement.error_matrix[row].map((count) => [number(count, 0)])]),
  );
  element("statement-notes").replaceChildren(
    ...statement.notes.map((textContent) => createElement("p", { textContent })),
  );
  element<HTMLDialogElement>("statement-dialog").showModal();
}
