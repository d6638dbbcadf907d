// The review view. The labelled file stays on the server, and the browser holds one page of rows.
import { downloadFile, requestJson } from "./api.js";
import { correctionState } from "./corrections.js";
import {
  announceStatus,
  cloneTemplate,
  createHandler,
  formatCount,
  formatNumber,
  formatPercent,
  getElement,
} from "./dom.js";
import { renderRow } from "./row.js";

const PAGE_SIZE = 20;
const MAX_BARS = matchMedia("(max-width: 46rem)").matches ? 5 : 12;
let state = null;
let latestRequestId = 0;

export async function showReview(job, name) {
  state = job && { job, name, emotion: null, offset: 0, showAllBars: false, response: null };
  getElement("review").hidden = true;
  if (!state) return;
  getElement("rows").replaceChildren();
  await loadPage(0);
  if (getElement("rows").getBoundingClientRect().top > innerHeight) getElement("job").scrollIntoView();
  announceStatus(`Labelled. ${getElement("range").textContent}.`);
}

// Stores the rows in `state.response`. Returns false if a later request or upload made them stale.
async function fetchRows(query) {
  const [requestState, requestId] = [state, ++latestRequestId];
  if (state.emotion !== null) query.append("emotion", state.emotion);
  const response = await requestJson("GET", `files/${state.job.id}/rows?${query}`);
  if (requestState !== state || requestId !== latestRequestId) return false;
  state.response = response;
  return true;
}

async function loadPage(offset) {
  if (!(await fetchRows(new URLSearchParams({ order: getElement("order").value, offset, limit: PAGE_SIZE }))))
    return;
  const { rows, total } = state.response;
  Object.assign(state, { offset, initialRows: rows });
  getElement("range").textContent =
    `${formatNumber(offset + Math.min(1, rows.length))}–${formatNumber(offset + rows.length)} of ${formatCount(total, "text")}`;
  getElement("previous").disabled = !offset;
  getElement("next").disabled = offset + PAGE_SIZE >= total;
  getElement("pages").hidden = !offset && total <= PAGE_SIZE;
  renderReview();
}

// After a correction, fetches the same rows by index, so that the layout and the focus do not move.
correctionState.onChange = async () => {
  if (!state?.response) return null;
  const focusedIndex = document.activeElement.closest("#rows > li")?.dataset.index;
  if (!(await fetchRows(new URLSearchParams(state.response.rows.map(({ at }) => ["at", at]))))) return null;
  renderReview();
  if (focusedIndex)
    document.querySelector(`#rows > [data-index="${focusedIndex}"] button`)?.focus({ preventScroll: true });
  return getElement("summary").textContent;
};

function renderReview() {
  const { rows, mix: labelCounts, moved: changedCount, failed: failedCount } = state.response;
  const rowCount = labelCounts.reduce((sum, [, count]) => sum + count, 0);
  const expandedIndices = [...document.querySelectorAll("#rows > li:has(details[open])")].map(
    ({ dataset }) => +dataset.index,
  );
  const displayOptions = { showField: state.job.fields.length > 1, showLocation: rowCount > 1 };
  getElement("rows").replaceChildren(
    ...rows.map((row) =>
      renderRow(row, { ...displayOptions, open: rowCount === 1 || expandedIndices.includes(row.at) }),
    ),
  );
  getElement("rows-title").textContent =
    state.emotion === null ? "Texts" : `Texts: ${state.emotion || "no label"}`;
  getElement("order").hidden = rowCount < 2;
  getElement("summary").textContent = [
    failedCount ? `${formatCount(failedCount, "text")} failed.` : "",
    correctionState.correctable ? "Choose the right label, and texts like it follow." : "",
    changedCount ? `Your corrections have changed ${formatCount(changedCount, "other row")}.` : "",
    rowCount ? "" : "The file has no rows.",
  ].join(" ");
  renderDistribution(labelCounts, rowCount);
  getElement("review").hidden = false;
}

function renderDistribution(labelCounts, rowCount) {
  const sorted = [...labelCounts].sort((a, b) => b[1] - a[1]);
  const visible = sorted.filter(
    ([name], index) => state.showAllBars || index < MAX_BARS || !name || name === state.emotion,
  );
  const bars = visible.map(([name, count]) => {
    const bar = cloneTemplate("bar");
    const button = bar.firstElementChild;
    bar.className = name ? "" : "none";
    bar.querySelector(".name").textContent = name || "no label";
    bar.querySelector(".count").textContent = `${formatNumber(count)} · ${formatPercent(count / rowCount)}`;
    bar.querySelector(".fill").style.width = `${(100 * count) / sorted[0][1]}%`;
    button.value = name;
    button.ariaPressed = String(name === state.emotion);
    button.onclick = createHandler(async () => {
      state.emotion = name === state.emotion ? null : name;
      await loadPage(0);
      [...getElement("distribution").querySelectorAll("button")].find(({ value }) => value === name)?.focus();
    });
    return bar;
  });
  getElement("distribution").replaceChildren(...bars);
  getElement("more").hidden = sorted.length <= MAX_BARS;
  getElement("more").textContent = state.showAllBars ? "Show fewer" : `Show all ${sorted.length}`;
}

// Corrections can move rows of this page later in the sort order, or out of the filter.
// The next offset is reduced by their count, so that no row is skipped.
function getNextOffset() {
  const sortsByConfidence = getElement("order").value === "unsure";
  const displacedRows = state.response.rows.filter((row, index) => {
    const initialRow = state.initialRows[index];
    const filteredOut = state.emotion !== null && (row.emotion ?? "") !== state.emotion;
    return (
      filteredOut ||
      (sortsByConfidence && row.decided_by === "correction" && initialRow.decided_by !== "correction")
    );
  });
  return state.offset + PAGE_SIZE - displacedRows.length;
}

async function navigateToPage(offset) {
  await loadPage(offset);
  getElement("rows-title").focus();
}

getElement("order").onchange = createHandler(() => loadPage(0));
getElement("previous").onclick = createHandler(() => navigateToPage(Math.max(0, state.offset - PAGE_SIZE)));
getElement("next").onclick = createHandler(() => navigateToPage(getNextOffset()));
getElement("more").onclick = () => {
  state.showAllBars = !state.showAllBars;
  renderReview();
};
getElement("download").onsubmit = createHandler(() => {
  const path = `files/${state.job.id}/result?format=${getElement("format").value}`;
  return downloadFile(getElement("download"), path, `${state.name.replace(/\.\w+(\.gz)?$/, "")}-`);
});
