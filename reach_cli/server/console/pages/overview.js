import { get } from "../api.js";
import { chart, outcomes, sparkline, sum, total } from "../charts.js";
import { h, link, whileShown } from "../dom.js";
import { card, empty, figure, pill, said, table, tabs, when } from "../parts.js";
import { count, duration, percent, t } from "../words.js";

const REFRESH_SECONDS = 30;
/** The length of a period, and how many there are. */
const RANGES = { hour: [120, 30], day: [3600, 24], week: [21600, 28] };
const OUTCOMES = { completed: "answered", refused: "refused", human: "people", pending: "people" };

/** Periods begin on the reader's own hours and midnights. */
function windowOf(range) {
  const [step, periods] = RANGES[range];
  const length = range === "week" ? 86400 : step;
  const offset = new Date().getTimezoneOffset() * 60;
  const end = Math.ceil((Date.now() / 1000 - offset) / length) * length + offset;
  return { since: end - step * periods, step, periods };
}

function byOutcome(statusCounts) {
  const counts = Object.fromEntries(Object.keys(outcomes()).map((name) => [name, 0]));
  for (const [status, turns] of statusCounts.flatMap(Object.entries)) counts[OUTCOMES[status] ?? "failed"] += turns;
  return counts;
}

function health({ endpoints, endpoints_up: up }) {
  if (endpoints === undefined) return h("span.soft", "–");
  if (!endpoints) return pill(t("not connected"));
  if (up === endpoints) return pill(t("up"), "good");
  return up ? pill(t("{up} of {endpoints} up", { up, endpoints }), "warn") : pill(t("down"), "bad");
}

function agentTable(agents, traffic) {
  const declared = new Map(agents.map((agent) => [agent.name, agent]));
  const measured = new Map(traffic.agents.map((each) => [each.agent, each]));
  const rows = [...new Set([...declared.keys(), ...measured.keys()])].map((name) => {
    const { periods = [], mean_ms } = measured.get(name) ?? {};
    return { name, mean_ms, ...declared.get(name), counts: byOutcome(periods), periods: periods.map((each) => byOutcome([each])) };
  });
  rows.sort((one, other) => !one.name - !other.name || total(other.counts) - total(one.counts));
  const share = (outcome) => ({ counts }) =>
    counts[outcome] ? [count(counts[outcome]), h("span.soft.share", percent(counts[outcome] / total(counts), 1))] : h("span.soft", "–");
  const name = (agent) =>
    agent.name ? h("a", { href: link("traces", { agent: agent.name }), title: agent.description, "data-key": agent.name }, agent.name) : h("span.soft", t("No agent"));
  return table([
    [t("Agent"), name],
    [t("Health"), health],
    [t("Messages"), ({ counts }) => count(total(counts)), "number"],
    [t("Over time"), ({ periods }) => sparkline(periods), "wide"],
    [t("Refused"), share("refused"), "number"],
    [t("Failed"), share("failed"), "number"],
    [t("Mean time"), ({ mean_ms }) => duration(mean_ms), "number"],
  ], rows);
}

function refusals(turns) {
  const message = (turn) => h("a.clamp", { href: link("traces", { id: turn.turn_id }), "data-key": turn.turn_id }, said(turn.query || t("(no text)")));
  return card(t("Latest refusals"),
    table([[t("Message"), message], [t("When"), (turn) => when(turn.at), "number"]], turns),
    h("p", h("a", { href: link("traces", { status: "refused" }), "data-key": "refusals" }, t("All refusals"))));
}

export async function overview(parameters, reload) {
  const range = Object.hasOwn(RANGES, parameters.range) ? parameters.range : "day";
  const span = windowOf(range);
  const [{ agents }, traffic, refused] = await Promise.all([
    get("agents"),
    get("traffic", span),
    get("traces", { status: "refused", since: span.since, limit: 6 }),
  ]);
  const periods = Array.from({ length: span.periods }, (_, at) => byOutcome(traffic.agents.map((each) => each.periods[at])));
  const turns = sum(periods.map(total));
  const outcome = ([name, label]) => {
    const some = sum(periods.map((period) => period[name]));
    return figure(label, turns ? percent(some / turns, 1) : "–", count(some));
  };
  const figures = h("dl.card.figures", figure(t("Messages"), count(turns)), Object.entries(outcomes()).map(outcome));
  whileShown(figures, REFRESH_SECONDS, reload);
  return [
    tabs("overview", "range", { hour: t("Last hour"), day: t("24 hours"), week: t("7 days") }, range),
    figures,
    card(t("Traffic"), turns ? chart(periods, span.since, span.step) : empty(t("No messages in this time."))),
    card(t("Agents"), agentTable(agents, traffic), h("p.soft", t("A refused message counts for the agent that came nearest to getting it."))),
    refused.turns.length > 0 && refusals(refused.turns),
  ];
}
