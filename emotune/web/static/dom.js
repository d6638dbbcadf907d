// DOM and formatting helpers. User text is inserted only as text nodes, never as markup.

export const getElement = (id) => document.getElementById(id);
export const cloneTemplate = (id) => getElement(id).content.firstElementChild.cloneNode(true);
export const formatNumber = (value) => value.toLocaleString("en");
export const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
export const formatPercent = (ratio) => (ratio > 0 && ratio < 0.005 ? "<1%" : `${Math.round(ratio * 100)}%`);
export const truncateText = (text, maxLength) =>
  text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;

export function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Writes `message` to the live region that screen readers announce.
export function announceStatus(message) {
  getElement("status").textContent = message;
}

// Wraps `callback` in an event handler that prevents the default action and displays any error.
export function createHandler(callback) {
  return async (event) => {
    event?.preventDefault();
    getElement("error").textContent = "";
    try {
      await callback(event);
    } catch (error) {
      getElement("error").textContent = error.message;
    }
  };
}
