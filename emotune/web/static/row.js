import { correctionState, setCorrection } from "./corrections.js";
import {
  cloneTemplate,
  createElement,
  createHandler,
  formatNumber,
  formatPercent,
  truncateText,
} from "./dom.js";

const LABEL_BUTTON_COUNT = 3;

// Returns a list item with the text, its label, buttons for the top labels, and the retrieved examples.
export function renderRow(row, { showField, showLocation, open }) {
  const item = cloneTemplate("row");
  const findElement = (selector) => item.querySelector(selector);
  const isCorrected = row.decided_by === "correction";
  item.dataset.index = row.at;
  item.classList.toggle("corrected", isCorrected);
  item.classList.toggle("unlabelled", !row.emotion);
  item.classList.toggle("failed", Boolean(row.error));
  findElement(".emotion").textContent = row.emotions.join(" + ") || "no label";
  findElement(".row-status").textContent = isCorrected
    ? "your correction"
    : (row.error ?? row.review ?? formatConfidence(row));
  findElement(".location").textContent = showLocation ? formatLocation(row, showField) : "";
  findElement(".text").textContent = truncateText(row.text, 5000);

  const setLabel = (label) => setCorrection(row.text, label);
  const rankedLabels = Object.entries(row.probabilities).sort((a, b) => b[1] - a[1]);
  const buttons = isCorrected
    ? [createElement("button", { type: "button", onclick: createHandler(() => setLabel(null)) }, "Undo")]
    : rankedLabels.slice(0, LABEL_BUTTON_COUNT).map(([label, probability]) => {
        const percentage = createElement("span", { className: "probability" }, formatPercent(probability));
        return createElement(
          "button",
          { type: "button", onclick: createHandler(() => setLabel(label)) },
          label,
          percentage,
        );
      });
  findElement(".choices").prepend(...buttons);
  findElement(".choices").ariaLabel = `The right label for row ${row.row}`;
  findElement(".choices").hidden = !correctionState.correctable || !row.correctable;
  findElement("select").append(...correctionState.labels.map((label) => new Option(label, label)));
  findElement(".other").onsubmit = createHandler(() => setLabel(findElement("select").value));

  findElement("details").hidden = !row.candidates.length && !row.demos.length;
  findElement("details").open = open;
  findElement(".candidates").textContent = row.candidates.length
    ? `Candidates: ${row.candidates.join(", ")}`
    : "";
  findElement(".demos").append(
    ...row.demos.map(({ label, text }) =>
      createElement("li", {}, createElement("strong", {}, label), truncateText(text, 400)),
    ),
  );
  return item;
}

function formatConfidence({ confidence, decided_by }) {
  const source = decided_by === "lm" ? "by the language model" : "";
  return [confidence === null ? "" : `${formatPercent(confidence)} sure`, source].filter(Boolean).join(", ");
}

function formatLocation({ row, field, count }, showField) {
  return `Row ${formatNumber(row)}${showField ? `, ${field}` : ""}${count > 1 ? ` and ${formatNumber(count - 1)} more` : ""}`;
}
