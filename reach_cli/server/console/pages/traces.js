import { get } from "../api.js";
import { h, link } from "../dom.js";
import { agentChoices, button, field, form, input, select } from "../forms.js";
import { card, empty, nameOf, row, said, status, table } from "../parts.js";
import { CLOCK, DAY, date, duration, percent, t, term } from "../words.js";
import { trace } from "./trace.js";

const PAGE = 50;
const STATUSES = ["completed", "refused", "human", "pending", "failed", "partial", "expired", "unknown"];
const ID = /^(t_)?[0-9a-f]{12,32}$/;

function filters(wanted, agents) {
  const search = (values) => {
    const text = values.text.trim();
    // A long number is more likely an order's.
    const isId = ID.test(text) && /\D/.test(text);
    location.hash = link("traces", isId ? { id: text } : { ...values, text });
  };
  const any = ["", t("Any")];
  const onchange = ({ target }) => target.form.requestSubmit();
  const doubts = ["0.9", "0.75", "0.6"].map((most) => [most, t("Up to {most}", { most: percent(most) })]);
  return form("form.card.fields.filters", search,
    field(t("Words or trace id"), input("text", wanted.text, { type: "search", maxlength: 256 })),
    field(t("Agent"), select("agent", [any, ...agentChoices(agents)], wanted.agent, { onchange })),
    field(t("Status"), select("status", [any, ...STATUSES.map((name) => [name, term(name)])], wanted.status, { onchange })),
    field(t("Confidence"), select("max_confidence", [any, ...doubts], wanted.max_confidence, { onchange })),
    field(t("User"), input("user_id", wanted.user_id)),
    field(t("Session"), input("session_id", wanted.session_id)),
    button(t("Search"), null, { kind: "primary", "data-key": "search" }));
}

export async function traces({ id, before, ...wanted }) {
  if (id) return trace(id);
  const [{ agents }, { turns, next }] = await Promise.all([get("agents"), get("traces", { ...wanted, before, limit: PAGE })]);
  const message = (turn) => h("a.clamp", { href: link("traces", { id: turn.turn_id }) }, said(turn.query || turn.answer || t("(no text)")));
  const found = table([
    [t("When"), (turn) => date(turn.at, { ...DAY, ...CLOCK }), "tight soft"],
    [t("Message"), message, "wide"],
    [t("Agent"), (turn) => h("span", { class: !turn.agent && "soft" }, nameOf(turn.agent)), "tight"],
    [t("Confidence"), (turn) => (turn.confidence == null ? "–" : percent(turn.confidence)), "number"],
    [t("Status"), (turn) => status(turn.status)],
    [t("Took"), (turn) => duration(turn.duration_ms), "number"],
  ], turns);
  return [
    filters(wanted, agents),
    card(null, turns.length ? found : empty(t("No messages match."))),
    row(
      before && h("a", { href: link("traces", wanted) }, t("Newest")),
      next && h("a", { href: link("traces", { ...wanted, before: next }) }, t("Older"))),
  ];
}
