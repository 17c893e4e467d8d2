// The figures of each row. The table is also the charts' legend.
import { lineOf } from "./charts.js";
import { byId, duration, element } from "./dom.js";
import type { Outcome } from "./types.js";

function figures(outcome: Outcome): string[] {
  if (outcome.cutAtSecond !== null) return ["too many", "–", "–"];
  return [
    `${outcome.requestsPerCall?.toFixed(2)}`,
    `${outcome.successPercent?.toFixed(1)}%`,
    `${outcome.outlasted ? "over " : ""}${duration(outcome.slowestMs)}`,
  ];
}

/** Two lines, so that the explanation has the table's whole width on a phone. */
function row(outcome: Outcome, index: number): HTMLElement {
  const { colour, borderWidth, borderDash } = lineOf(index);
  const swatch = element("i");
  swatch.style.borderTop = `${borderWidth + 1}px ${borderDash ? "dashed" : "solid"} var(--${colour})`;
  const title = element("th", swatch, element("b", outcome.title));
  title.scope = "row";
  const cells = figures(outcome).map((figure) => element("td", figure));
  const mark = element("mark", "the code gives this");
  const explanation = element("td", element("small", outcome.explanation), " ", mark);
  explanation.colSpan = cells.length + 1;
  return element("tbody", element("tr", title, ...cells), element("tr", explanation));
}

export function showRows(outcomes: Outcome[]): void {
  const table = byId<HTMLTableElement>("rows");
  table.replaceChildren(table.createTHead(), ...outcomes.map(row));
}

/** Marks the row that the code gives, if there is code. */
export function markRow(title: string | undefined): void {
  for (const body of byId<HTMLTableElement>("rows").tBodies) {
    body.classList.toggle("given", body.querySelector("b")?.textContent === title);
  }
}
