// One trace: each turn as a tree of its steps, and the reader's verdict on its routing.
import { get, post } from "../api.js";
import { fill, h, link } from "../dom.js";
import { button, chosenTarget, field, form, targetSelect } from "../forms.js";
import { exact, facts, meter, nameOf, notice, row, said, status, target } from "../parts.js";
import { date, duration, percent, t, term } from "../words.js";
import { teachButton } from "./teaching.js";

const NOT_DETAILS = ["event", "at", "turn_id", "run_id", "duration_ms", "status", "outcome"];

function details(event) {
  const given = Object.entries(event).filter(([name, value]) => value && !NOT_DETAILS.includes(name));
  const pair = ([name, value]) => h("span.pair", h("span.soft", `${name} `), exact(typeof value === "string" ? value : JSON.stringify(value)));
  return given.filter(([, value]) => typeof value !== "object" || Object.keys(value).length).map(pair);
}

function describe(event) {
  switch (event.event) {
    case "ingress":
    case "agent_reply":
      return [event.agent && `${event.agent}: `, said(event.text)];
    case "route":
      return [
        target(event.agent, event.capability),
        h("span.soft", ` · ${term(event.via)}${event.reason ? ` · ${t(event.reason)}` : ""}`),
        event.candidates.map((each) => h("div.candidate", meter(each.confidence), h("span", target(each.agent, each.capability)))),
      ];
    case "agent_call":
      return [`${event.agent} `, h("span.soft", [event.version, event.model, t("attempt {n}", { n: event.attempt })].filter(Boolean).join(" · ")), event.error && h("div", said(event.error))];
    case "handoff":
      return [`${event.agent} → `, target(event.to, event.capability), event.reason && h("div", said(event.reason))];
    case "memory":
      return details(event).length ? details(event) : h("span.soft", t("nothing remembered"));
    case "error":
      return said(event.detail);
    default:
      return details(event);
  }
}

function steps(turn, { turns, events }) {
  const step = (event) => h("li",
    h("span.step", term(event.event)),
    h("div", (event.status ?? event.outcome) && [status(event.status ?? event.outcome), " "], describe(event)),
    h("span.soft.number", event.duration_ms != null && duration(event.duration_ms)));
  const hop = (each) => h("li.hop", h("span.step", t("called back")), h("div", steps(each, { turns, events })));
  const own = events.filter((event) => event.turn_id === turn.turn_id).map((event) => [event.at, step(event)]);
  const firstStep = (each) => events.find((event) => event.turn_id === each.turn_id)?.at ?? each.at;
  const hops = turns.filter((each) => each.parent_turn_id === turn.turn_id).map((each) => [firstStep(each), hop(each)]);
  return h("ol.tree", [...own, ...hops].sort(([one], [other]) => one - other).map(([, item]) => item));
}

function feedback(turn, agents) {
  const outcome = h("div");
  const save = async (verdict) => {
    const { expected_agent: agent, expected_capability: capability } = await post("feedback", { turn_id: turn.turn_id, ...verdict });
    fill(outcome, h("div.row.apart",
      notice("good", t("Noted: this belongs to {agent}.", { agent: nameOf(agent) }), t("Changes to the rules are checked against it from now on.")),
      teachButton(agents, turn.query, { agent, capability })));
  };
  const correct = (values) => {
    const { agent, capability } = chosenTarget(values);
    return save({ expected_agent: agent, expected_capability: capability });
  };
  return h("div.stack.verdict",
    h("div.row.apart",
      form("form.row", correct, field(t("This should have gone to…"), targetSelect(agents, t("No agent"))), button(t("Save"))),
      form("form.row", () => save({ correct: true }), button(t("It went to the right place")))),
    outcome);
}

function turnCard(turn, found, agents) {
  const search = (name) => turn[name] && h("a", { href: link("traces", { [name]: turn[name] }) }, said(turn[name]));
  return h("section.card.stack",
    h("div.row.apart", h("h2.clamp", said(turn.query || t("(no text)"))), status(turn.status)),
    facts([
      [t("When"), date(turn.at)],
      [t("Agent"), nameOf(turn.agent)],
      [t("Confidence"), turn.confidence != null && percent(turn.confidence)],
      [t("Took"), duration(turn.duration_ms)],
      [t("User"), search("user_id")],
      [t("Session"), search("session_id")],
      [t("Channel"), turn.channel],
      [t("Tenant"), turn.tenant],
    ]),
    turn.error && notice("bad", turn.error.detail, turn.error.help),
    steps(turn, found),
    turn.answer && h("div.bubble.bot", h("div.soft", t("The answer")), said(turn.answer)),
    turn.via && feedback(turn, agents));
}

export async function trace(id) {
  const [{ agents }, found] = await Promise.all([get("agents"), get(`traces/${encodeURIComponent(id)}`)]);
  const isRoot = (turn) => !found.turns.some((each) => each.turn_id === turn.parent_turn_id);
  return [
    row(h("a", { href: link("traces") }, t("All traces")), h("code.soft", found.trace_id)),
    found.truncated && notice("warn", t("Only the latest {n} turns are shown.", { n: found.turns.length })),
    found.turns.filter(isRoot).map((turn) => turnCard(turn, found, agents)),
  ];
}
