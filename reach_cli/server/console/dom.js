// Elements from data. A string child is always a text node, so nothing here can make markup.

/** h("p.soft", {title: "…", onclick}, ...children); the attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

/** Replaces the children. Nested lists are flattened; null, false and "" are left out. */
export function fill(element, ...children) {
  const wanted = children.flat(Infinity).filter((child) => child || child === 0);
  element.replaceChildren(...wanted);
  return element;
}

/** The same, with the keyboard's focus kept on the control that has the same `data-key`. */
export function refill(element, ...children) {
  const focused = document.activeElement;
  const wasInside = element.contains(focused);
  fill(element, children);
  if (!wasInside) return;
  const keyed = [...element.querySelectorAll("[data-key]")];
  const same = keyed.find((each) => each.dataset.key === focused.dataset.key);
  if (!same) element.tabIndex = -1;
  (same ?? element).focus({ preventScroll: true });
}

export function link(page, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return `#/${page}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

/** Runs `work` every so often while `element` is on the page and the tab is in view. */
export function whileShown(element, seconds, work) {
  setTimeout(async () => {
    if (!element.isConnected) return;
    // What is on the page stays, and the shell says so if the server has gone.
    if (!document.hidden) await work().catch(() => {});
    whileShown(element, seconds, work);
  }, seconds * 1000);
}
