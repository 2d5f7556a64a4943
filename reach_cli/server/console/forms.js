// Buttons, fields and dialogs.
import { fill, h } from "./dom.js";
import { problem, row } from "./parts.js";
import { t } from "./words.js";

export const field = (label, control, hint) =>
  h("div.field", h("label", h("span", label), control), hint && h("small.soft", hint));

export const input = (name, value, more) => h("input", { name, value, autocomplete: "off", "data-key": name, ...more });

export const textarea = (name, text, more) => h("textarea", { name, rows: 3, "data-key": name, ...more }, text);

/** `choices` is a list of [value, label]. */
export function select(name, choices, chosen, more) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name, "data-key": name, ...more }, choices.map(option));
}

export const agentChoices = (agents) => agents.map(({ name }) => [name, name]);

/** Picks an agent or one of its capabilities. `chosenTarget` reads the value. */
export function targetSelect(agents, first, { agent, capability } = {}) {
  const option = (label, ...value) =>
    h("option", { value: JSON.stringify(value), selected: value[0] === agent && value[1] === (capability ?? null) }, label);
  const group = ({ name, capabilities }) =>
    h("optgroup", { label: name }, option(name, name, null), capabilities.map((id) => option(`${name} · ${id}`, name, id)));
  return h("select", { name: "target", required: true },
    h("option", { value: "" }, t("Choose…")), first && option(first, "none", null), agents.map(group));
}

export function chosenTarget(values) {
  const [agent, capability] = JSON.parse(values.target);
  return { agent, capability };
}

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** Lines of name=value, as pairs. */
export function metadataOf(text) {
  return linesOf(text).map((line) => {
    const [, key, value] = line.match(/^(.+?)\s*[=＝]\s*(.*)$/) ?? [];
    if (!key) throw new Error(t("Write “{line}” as name=value.", { line }));
    return [key, value];
  });
}

/** With `refusal`, the button is off and says why. */
export function button(label, onclick, { kind = "plain", refusal, ...more } = {}) {
  return h(`button.${kind}`, { type: onclick ? "button" : "submit", onclick, disabled: !!refusal, title: refusal, ...more }, label);
}

/** `submit` gets the fields by name. It never runs twice at once, and its failure is shown. */
export function form(selector, submit, ...content) {
  const failure = h("div.failure");
  const element = h(selector, content, failure);
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(failure);
    try {
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      fill(failure, problem(error));
    } finally {
      element.ariaBusy = null;
    }
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    // The key that opened a dialog must not, by being held, confirm it too.
    if (event.repeat && element.closest("dialog")) event.preventDefault();
    else if (event.ctrlKey || event.metaKey) element.querySelector("[type=submit]").click();
  });
  return element;
}

/** Asks before `submit` runs, and closes unless that fails or gives false. */
export function ask(title, content, label, submit, kind = "primary") {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() });
  const confirmed = async (values) => {
    if ((await submit(values)) === false) return;
    dialog.close();
    if (document.activeElement === document.body) document.querySelector("main").focus({ preventScroll: true });
  };
  const buttons = row(button(t("Cancel"), () => dialog.close()), button(label, null, { kind }));
  document.body.append(fill(dialog, form("form.stack", confirmed, h("h2", title), content, buttons)));
  dialog.showModal();
}
