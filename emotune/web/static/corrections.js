// The list of corrections, and the requests that change it.
import { downloadFile, requestJson } from "./api.js";
import {
  announceStatus,
  createElement,
  createHandler,
  formatCount,
  getElement,
  truncateText,
} from "./dom.js";

const MAX_LISTED_CORRECTIONS = 100;

// `onChange` runs after each change. It re-renders the rows, and returns a status message or null.
export const correctionState = { labels: [], correctable: false, corrections: [], onChange: async () => {} };

export async function loadCorrections() {
  Object.assign(correctionState, await requestJson("GET", "corrections"));
  const { corrections } = correctionState;
  getElement("corrections").hidden = !correctionState.correctable;
  getElement("count").textContent = corrections.length
    ? formatCount(corrections.length, "correction")
    : "No corrections yet";
  getElement("undo-all").hidden = !corrections.length;
  getElement("correction-list").replaceChildren(
    ...corrections.slice(0, MAX_LISTED_CORRECTIONS).map(renderCorrection),
  );
  if (corrections.length > MAX_LISTED_CORRECTIONS)
    getElement("correction-list").append(createElement("li", {}, "The examples file has the earlier ones."));
}

// A null `label` deletes the correction of `text`.
export async function setCorrection(text, label) {
  await requestJson("POST", "corrections", { json: { text, label } });
  await refreshCorrections(label === null ? "Undone." : `Corrected to ${label}.`);
}

async function refreshCorrections(message) {
  await loadCorrections();
  announceStatus(`${message} ${(await correctionState.onChange()) ?? ""}`);
}

function renderCorrection({ text, label }) {
  const onclick = createHandler(async () => {
    await setCorrection(text, null);
    getElement("count").focus();
  });
  const description = createElement("span", {}, createElement("strong", {}, label), truncateText(text, 200));
  return createElement(
    "li",
    {},
    description,
    createElement("button", { type: "button", className: "plain", onclick }, "Undo"),
  );
}

for (const button of document.querySelectorAll(".examples")) {
  button.onclick = createHandler(() => downloadFile(button.parentElement, "examples"));
}
getElement("undo-all").onclick = createHandler(async () => {
  if (
    !confirm(
      `Undo ${formatCount(correctionState.corrections.length, "correction")}? They cannot be restored.`,
    )
  )
    return;
  await requestJson("DELETE", "corrections");
  await refreshCorrections("All corrections are undone.");
  getElement("count").focus();
});
