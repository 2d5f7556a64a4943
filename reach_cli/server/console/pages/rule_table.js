import { h } from "../dom.js";
import { changeRule, draft, same } from "../draft.js";
import { ask, button, chosenTarget, field, input, linesOf, metadataOf, targetSelect, textarea } from "../forms.js";
import { empty, pill, row, said, table, target } from "../parts.js";
import { t } from "../words.js";

const BLANK = { name: null, keywords: [], pattern: null, when: null, agent: null, capability: null, priority: 0 };

const conditionNames = () => ({ caller: t("Caller"), channel: t("Channel"), tenant: t("Tenant") });
const metadataLines = (when) => Object.entries(when?.metadata ?? {}).flatMap(([key, values]) => values.map((value) => `${key}=${value}`));

/** A rule may name a capability alone, which means its owner. */
const receiver = ({ agent, capability }, agents) =>
  ({ agent: agent ?? agents.find((each) => each.capabilities.includes(capability))?.name, capability });

export function conditions({ keywords, pattern, when }) {
  const line = (label, values) => values.length > 0 && h("div", h("span.soft", `${label} `), values.map((value) => h("code.word", said(value))));
  return [
    line(t("Any of"), keywords),
    line(t("Pattern"), pattern ? [pattern] : []),
    Object.entries(conditionNames()).map(([name, label]) => line(label, when?.[name] ?? [])),
    line(t("Metadata"), metadataLines(when)),
  ];
}

function ruleFrom(values, old, agents) {
  // A box that was left alone keeps its value, which splitting it again might not.
  const lines = (name, had) => (values[name] === had.join("\n") ? had : linesOf(values[name]));
  const metadata = new Map();
  for (const [key, value] of metadataOf(values.metadata)) metadata.set(key, [...(metadata.get(key) ?? []), value]);
  const [caller, channel, tenant] = Object.keys(conditionNames()).map((name) => lines(name, old.when?.[name] ?? []));
  const when = caller.length + channel.length + tenant.length + metadata.size ? { caller, channel, tenant, metadata: Object.fromEntries(metadata) } : null;
  const keywords = lines("keywords", old.keywords);
  if (!keywords.length && !values.pattern && !when) throw new Error(t("Give the rule a keyword, a pattern or a condition."));
  const chosen = chosenTarget(values);
  const { agent, capability } = same(chosen, receiver(old, agents)) ? old : chosen;
  return { name: values.name.trim() || null, keywords, pattern: values.pattern || null, when, agent, capability, priority: Number(values.priority) };
}

function editRule(change, agents, editor) {
  const rule = change.after ?? BLANK;
  const condition = ([name, label]) => field(label, textarea(name, rule.when?.[name].join("\n"), { rows: 2 }));
  ask(change.after ? t("Edit the rule") : t("New rule"), [
    field(t("Name"), input("name", rule.name)),
    field(t("Keywords"), textarea("keywords", rule.keywords.join("\n")), t("One to a line. The message must hold at least one.")),
    field(t("Send it to"), targetSelect(agents, null, receiver(rule, agents))),
    h("details", { open: !!(rule.pattern || rule.when || rule.priority) }, h("summary", t("More conditions")), h("div.fields",
      field(t("Pattern"), input("pattern", rule.pattern, { placeholder: "ORD\\d{10}" }), t("A regular expression.")),
      field(t("Priority"), input("priority", rule.priority, { type: "number", required: true }), t("Higher goes first.")),
      Object.entries(conditionNames()).map(condition),
      field(t("Metadata"), textarea("metadata", metadataLines(rule.when).join("\n"), { rows: 2, placeholder: "tier=vip" })))),
  ], t("Done"), (values) => {
    changeRule(change, ruleFrom(values, rule, agents));
    editor.redraw();
  });
}

/** A change for each rule, in the order in which rules are tried; most change nothing. */
function everyRule(saved) {
  const unplaced = new Set(draft.rules);
  const changeOf = (rule) => {
    const change = [...unplaced].find(({ before }) => same(before, rule));
    unplaced.delete(change);
    return change ?? { before: rule, after: rule };
  };
  const priority = ({ before, after }) => (after ?? before).priority;
  return [...saved.map(changeOf), ...unplaced].sort((one, other) => priority(other) - priority(one));
}

export function ruleTable(routing, editor) {
  const agents = routing.agents.map(({ name, capabilities }) => ({ name, capabilities: capabilities.map(({ id }) => id) }));
  const shown = ({ before, after }) => after ?? before;
  const state = (change) => {
    if (!draft.rules.includes(change)) return null;
    if (!change.after) return pill(t("removed"), "bad");
    return pill(change.before ? t("changed") : t("new"), "good");
  };
  const setTo = (change, after) => () => {
    changeRule(change, after);
    editor.redraw();
  };
  const buttons = (change) => !editor.refusal && row(
    change.after && button(t("Edit"), () => editRule(change, agents, editor)),
    draft.rules.includes(change) ? button(t("Undo"), setTo(change, change.before)) : button(t("Remove"), setTo(change, null)));
  const changes = everyRule(routing.rules);
  const add = () => editRule({ before: null, after: null }, agents, editor);
  return h("section.card.stack",
    h("div.row.apart",
      h("div", h("h2", t("Rules")), h("p.soft", t("The first rule that matches decides, so keep rules for words that can mean only one thing."))),
      button(t("New rule"), add, { refusal: editor.refusal })),
    changes.length ? table([
      [t("Name"), (change) => [said(shown(change).name ?? "–"), " ", state(change)]],
      [t("If the message has"), (change) => conditions(shown(change))],
      [t("Send it to"), (change) => h("span.target", target(receiver(shown(change), agents).agent, shown(change).capability))],
      [t("Priority"), (change) => shown(change).priority, "number"],
      ["", buttons, "tight"],
    ], changes) : empty(t("No rules yet.")));
}
