// Entry point: uploads pasted text or a file, and polls the server until it is labelled.
import { requestJson } from "./api.js";
import { loadCorrections } from "./corrections.js";
import { createHandler, formatNumber, getElement } from "./dom.js";
import { showReview } from "./review.js";

const STAGE_TITLES = { encoder: "Reading", lm: "Asking the language model" };
let currentUpload = null;

function discardUpload() {
  if (currentUpload?.id) requestJson("DELETE", `files/${currentUpload.id}`).catch(() => {});
  sessionStorage.removeItem("job");
  currentUpload = null;
  getElement("job").hidden = true;
  showReview(null);
}

function showUpload(upload) {
  currentUpload = upload;
  getElement("name").textContent = upload.name;
  getElement("about").textContent = "";
  getElement("stage").textContent = "Opening";
  getElement("progress").removeAttribute("value");
  getElement("read-options").hidden = true;
  getElement("job").hidden = getElement("progress-row").hidden = false;
  return upload;
}

// `query` holds the format, and any selected column or sheet.
async function uploadContent(name, body, query) {
  discardUpload();
  const upload = showUpload({ name, body, query });
  try {
    upload.id = (await requestJson("POST", `files?${new URLSearchParams(query)}`, { body })).id;
  } catch (error) {
    if (upload !== currentUpload) return;
    getElement("progress-row").hidden = true;
    const needsSheet = error.message.includes("--sheet");
    showReadOptions(error.columns ?? [], null, needsSheet);
    if (error.columns) getElement("column").focus();
    else if (needsSheet) getElement("sheet").focus();
    throw new Error(
      error.message
        .replace(/--text-column(, which can be repeated)?/, "“Text column”")
        .replace("--sheet", "“Sheet”"),
    );
  }
  if (upload !== currentUpload) return requestJson("DELETE", `files/${upload.id}`);
  sessionStorage.setItem("job", JSON.stringify({ id: upload.id, name }));
  await pollUpload(upload);
}

async function pollUpload(upload) {
  try {
    for (let delayMs = 20; ; delayMs = Math.min(2 * delayMs, 400)) {
      const job = await requestJson("GET", `files/${upload.id}`);
      if (upload !== currentUpload) return;
      if (job.error) throw new Error(job.error);
      getElement("about").textContent = upload.body instanceof File ? job.about : "";
      if (job.stage === "done") {
        if (upload.body instanceof File && job.columns.length > 1)
          showReadOptions(job.columns, job.fields[0], "sheet" in upload.query);
        return await showReview(job, upload.name);
      }
      Object.assign(getElement("progress"), { max: job.total || 1, value: job.done });
      getElement("stage").textContent =
        `${STAGE_TITLES[job.stage]}: ${formatNumber(job.done)} of ${formatNumber(job.total)} texts`;
      await new Promise((resolve) => setTimeout(resolve, delayMs));
    }
  } catch (error) {
    if (upload === currentUpload) throw error;
  } finally {
    if (upload === currentUpload) getElement("progress-row").hidden = true;
  }
}

function showReadOptions(columns, selectedColumn, showSheet) {
  getElement("column").replaceChildren(
    ...columns.map((name) => new Option(name, name, false, name === selectedColumn)),
  );
  getElement("column-choice").hidden = !columns.length;
  getElement("sheet-choice").hidden = !showSheet;
  getElement("read-options").hidden = !columns.length && !showSheet;
}

function uploadFile(file) {
  const [, format = "csv"] = file.name.toLowerCase().match(/\.([a-z0-9]{1,8}(\.gz)?)$/) ?? [];
  return uploadContent(file.name, file, { format });
}

getElement("paste").onsubmit = createHandler(() => {
  const text = getElement("text").value;
  const texts = getElement("lines").checked ? text.trim().split("\n") : [text];
  return uploadContent("Pasted text", JSON.stringify(texts.map((line) => ({ text: line }))), {
    format: "json",
    pasted: true,
  });
});
getElement("text").onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) getElement("paste").requestSubmit();
};
getElement("file").onchange = createHandler(() => {
  const [file] = getElement("file").files;
  getElement("file").value = ""; // so that the same file can be selected again
  return file && uploadFile(file);
});
getElement("read-options").onsubmit = createHandler(() => {
  const query = { ...currentUpload.query };
  if (!getElement("column-choice").hidden) query.text_column = getElement("column").value;
  if (!getElement("sheet-choice").hidden) query.sheet = getElement("sheet").value;
  return uploadContent(currentUpload.name, currentUpload.body, query);
});
getElement("cancel").onclick = () => {
  discardUpload();
  getElement("text").focus();
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
const handleDrop = createHandler(({ dataTransfer: { files } }) => {
  if (files.length !== 1) throw new Error("Drop one file at a time, or a zip of several.");
  return uploadFile(files[0]);
});
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
addEventListener("dragleave", () => document.body.classList.remove("dragging"));
addEventListener("drop", (event) => {
  document.body.classList.remove("dragging");
  if (hasFiles(event)) handleDrop(event);
});

// After a page reload, restores the previous upload if the server still has it.
async function initializePage() {
  await loadCorrections();
  getElement("sign-in").hidden = true;
  const savedUpload = JSON.parse(sessionStorage.getItem("job"));
  if (savedUpload && !currentUpload) await pollUpload(showUpload(savedUpload)).catch(discardUpload);
}

getElement("sign-in").onsubmit = createHandler(() => {
  sessionStorage.setItem("token", getElement("token").value.trim());
  return initializePage();
});
createHandler(initializePage)();
