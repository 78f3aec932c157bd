// Strings only ever become text nodes, and the page's policy forbids every way of parsing one as markup.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

export function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function withShare(node, share) {
  node.style.setProperty("--share", share);
  return node;
}

export const byId = (id) => document.getElementById(id);
export const number = (count) => count.toLocaleString("en");
export const percent = (part, whole) => `${((100 * part) / whole).toFixed(1)}%`;
export const sum = (counts) => counts.reduce((total, count) => total + count, 0);
export const folderName = (path) => path.split("/").at(-1) || path || "unknown";
export const spoken = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

// Wraps an event handler, so that its failure is shown on the page.
export const reporting = (action) => async (event) => {
  byId("problem").hidden = true;
  try {
    await action(event);
  } catch (error) {
    if (error.name === "AbortError") return;
    byId("problem").textContent = error.message;
    byId("problem").hidden = false;
  }
};
