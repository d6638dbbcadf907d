// The HTTP client, which adds the bearer token to each request.
import { createElement, getElement } from "./dom.js";

// The printed link has the token in its URL fragment, which browsers do not send to servers.
function storeUrlToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", location.pathname);
  }
}
storeUrlToken();
addEventListener("hashchange", () => {
  storeUrlToken();
  location.reload();
});

async function sendRequest(method, path, { body, json } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (json) [body, headers["Content-Type"]] = [JSON.stringify(json), "application/json"];
  const response = await fetch(path, { method, headers, body }).catch(() => {
    throw new Error("The server is not responding. Check that emotune serve is still running.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    getElement("sign-in").hidden = false;
    getElement("token").focus();
    throw new Error(token ? "The token is incorrect." : "");
  }
  const errorBody = await response.json().catch(() => ({}));
  throw Object.assign(
    new Error(errorBody.detail ?? `The server returned status ${response.status}.`),
    errorBody,
  );
}

export async function requestJson(method, path, options) {
  const response = await sendRequest(method, path, options);
  return response.status === 204 ? null : response.json();
}

// Marks `element` as busy during the download. The file name is `prefix` plus the name in the response.
export async function downloadFile(element, path, prefix = "") {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    const response = await sendRequest("GET", path);
    const [, name] = response.headers.get("Content-Disposition").match(/"(.*)"/);
    const href = URL.createObjectURL(await response.blob());
    createElement("a", { href, download: prefix + name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    element.ariaBusy = null;
  }
}
