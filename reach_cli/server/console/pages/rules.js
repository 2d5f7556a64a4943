// Rules and examples: the menu, the lists of texts, and the bar of unsaved changes.
import { get, me, whyNot } from "../api.js";
import { h, link, refill } from "../dom.js";
import { changeCount, changeTo, discard, draft, mark } from "../draft.js";
import { ask, button, field, form, input, linesOf } from "../forms.js";
import { card, notice, row, said } from "../parts.js";
import { count, t } from "../words.js";
import { review } from "./review.js";
import { ruleTable } from "./rule_table.js";

const MOST_SHOWN = 200;

/** `editor` is {refusal, redraw, filter}, and is shared by the parts of the page. */
function textList(title, hint, saved, list, editor) {
  const { add, remove } = changeTo(list);
  const name = [list.field, list.capability].join(" ");
  const chip = (text, state, side, wanted, label) => {
    const toggle = () => {
      mark(list, side, text, wanted);
      editor.redraw();
    };
    const attributes = { "aria-label": `${label}: ${text}`, title: label, "data-key": `${name} ${text}` };
    return h(`li.${state}`, said(text), !editor.refusal && button(state === "removed" ? "↩" : "×", toggle, attributes));
  };
  const matching = saved.filter((text) => text.toLowerCase().includes(editor.filter));
  const chips = [
    matching.slice(0, MOST_SHOWN).map((text) =>
      remove.includes(text) ? chip(text, "removed", "remove", false, t("Keep")) : chip(text, "kept", "remove", true, t("Remove"))),
    add.filter((text) => !saved.includes(text)).map((text) => chip(text, "added", "add", false, t("Remove"))),
  ];
  const addLines = (lines) => {
    for (const text of linesOf(lines)) saved.includes(text) ? mark(list, "remove", text, false) : mark(list, "add", text);
    editor.redraw();
  };
  const onpaste = (event) => {
    const pasted = event.clipboardData.getData("text");
    if (linesOf(pasted).length < 2) return;
    event.preventDefault();
    addLines(pasted);
  };
  const label = t("Add to {title}", { title });
  const box = input("text", "", { "aria-label": label, placeholder: t("Type a message, or paste several lines"), maxlength: 2000, onpaste, "data-key": name });
  return h("section.card.stack", { "aria-label": title },
    h("div", h("h2", title), h("p.soft", said(hint))),
    h("ul.chips", chips),
    matching.length > MOST_SHOWN && h("p.soft", t("{n} more; search to find them.", { n: count(matching.length - MOST_SHOWN) })),
    !editor.refusal && form("form.row.adding", ({ text }) => addLines(text), box, button(t("Add"), null, { "data-key": `add ${name}` })));
}

function agentLists(agent, editor) {
  const list = (field, capability = null) => ({ field, agent: agent.name, capability });
  const find = ({ find }) => {
    editor.filter = find.trim().toLowerCase();
    editor.redraw();
  };
  return [
    h("section.card.stack", h("h2", agent.name), h("p.soft", said(agent.description)),
      form("form.row.adding", find, input("find", editor.filter, { type: "search", "aria-label": t("Search its texts"), placeholder: t("Search its texts") }),
        button(t("Search"), null, { "data-key": "search" }))),
    agent.capabilities.map((each) => textList(each.id, each.description, each.examples, list("examples", each.id), editor)),
    textList(t("Other examples"), t("Messages for this agent that fit no one capability."), agent.examples, list("examples"), editor),
    textList(t("Shortcuts"), t("A message that is exactly one of these goes straight to this agent."), agent.aliases, list("aliases"), editor),
    textList(t("Not for this agent"), t("Messages that look like its own, but are not."), agent.excludes, list("excludes"), editor),
  ];
}

function threshold(saved, editor) {
  const onchange = ({ target }) => {
    if (!target.reportValidity()) return;
    draft.threshold = Number(target.value) === saved ? null : Number(target.value);
    editor.redrawBar();
  };
  const box = input("threshold", draft.threshold ?? saved, { type: "number", min: 0, max: 1, step: "any", required: true, onchange, disabled: !!editor.refusal });
  return card(null, field(t("Threshold"), box, t("The least confidence, from 0 to 1, at which an agent gets a message that no rule matches. Higher means fewer mistakes and more refusals.")));
}

function unsavedBar(routing, editor, reload) {
  const discardAll = () => ask(t("Discard your changes?"), null, t("Discard"), () => discard() && editor.redraw(), "danger");
  return changeCount() > 0 && h("div.card.row.apart.unsaved",
    h("strong", t("Unsaved changes: {n}", { n: changeCount() })),
    row(button(t("Discard"), discardAll), button(t("Check and save…"), () => review(routing, reload), { kind: "primary" })));
}

export async function rules({ part, agent: name }, reload) {
  if (me.tenant != null) return notice("warn", t("Your key is for one tenant, and these rules are for all."));
  const routing = await get("routing");
  const agent = routing.agents.find((each) => each.name === name);
  const [menu, lists, bar] = [h("div.card.menu"), h("div.stack"), h("div.sticky")];
  const refusal = whyNot("admin");
  const editor = { refusal, filter: "", redraw, redrawBar: () => refill(bar, unsavedBar(routing, editor, reload)) };

  function content() {
    if (agent) return agentLists(agent, editor);
    if (part !== "out_of_scope") return [ruleTable(routing, editor), threshold(routing.threshold, editor)];
    const list = { field: "out_of_scope", agent: null, capability: null };
    return textList(t("Out of scope"), t("Messages that no agent should get."), routing.out_of_scope, list, editor);
  }

  function redraw() {
    const item = (label, parameters, isCurrent, isChanged) =>
      h("a.row.apart", { href: link("rules", parameters), "aria-current": isCurrent && "true", "data-key": link("rules", parameters) },
        label, isChanged && h("i.dot", { role: "img", "aria-label": t("changed") }));
    const changed = (owner) => draft.texts.some((change) => change.agent === owner);
    refill(menu,
      item(t("Rules"), {}, !agent && !part, draft.rules.length > 0),
      item(t("Out of scope"), { part: "out_of_scope" }, part === "out_of_scope", changed(null)),
      h("h3", t("Agents")),
      routing.agents.map((each) => item(each.name, { agent: each.name }, each === agent, changed(each.name))));
    refill(lists, content());
    editor.redrawBar();
  }

  redraw();
  return [refusal && notice("info", t("You can look, but not edit."), refusal), h("div.split.narrow", menu, lists), bar];
}
