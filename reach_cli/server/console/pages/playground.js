import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { agentChoices, button, field, form, input, metadataOf, select, textarea } from "../forms.js";
import { card, facts, meter, pill, said, target } from "../parts.js";
import { percent, t, term } from "../words.js";
import { teachButton } from "./teaching.js";

const placeOf = ({ path, line }) => `${path}:${line}`;

/** Kept while the reader looks at other pages. */
let typed = {};

function resemblances(title, texts) {
  const item = ({ text, place, similarity }) =>
    h("li", said(text), h("span.soft", ` ${percent(similarity)} · ${place ? placeOf(place) : t("built in")}`));
  return texts.length > 0 && h("div.evidence", h("h3", title), h("ul", texts.map(item)));
}

function verdict(standing, rank, decision, threshold) {
  if (decision.via !== "fallback" && standing.agent === decision.matched_agent) return pill(t("chosen"), "good");
  if (decision.also.some(({ agent }) => agent === standing.agent)) return pill(t("also asked for"), "info");
  if (standing.verdict.includes("allowed callers")) return pill(t("not open to this caller"), "warn");
  return rank ? pill(t("less likely")) : pill(t("under its threshold of {threshold}", { threshold: percent(threshold) }), "warn");
}

function result({ decision, explanation, thresholds }, teach) {
  const { matched_agent: agent, matched_capability: capability, via } = decision;
  const standing = (each, rank) => h("div.standing",
    h("div.row.apart", h("strong", target(each.agent, each.capability)), verdict(each, rank, decision, thresholds[each.agent])),
    meter(each.confidence, thresholds[each.agent]),
    resemblances(t("Its nearest examples"), each.examples),
    resemblances(t("What it should not get"), each.exclusions));
  return [
    h(`section.card.decision.${via === "fallback" ? "warn" : "good"}`,
      h("div.row.apart", h("h2", agent ? [t("Goes to "), target(agent, capability)] : t("No agent would get this")), teach),
      facts([
        [t("Routed by"), term(via)],
        [t("Confidence"), via !== "fallback" && percent(decision.confidence)],
        [t("Why"), decision.reason && t(decision.reason)],
        [t("Written at"), explanation.place && placeOf(explanation.place)],
        [t("Later rules that match too"), explanation.outranked_rules.map(placeOf).join(", ")],
        [t("Also asked for"), decision.also.map((each) => each.agent).join(", ")],
      ])),
    explanation.standings.length > 0 && card(t("Candidates"),
      h("p.soft", t("The mark on a bar is the threshold: the least confidence at which that agent gets a message.")),
      explanation.standings.map(standing),
      resemblances(t("Like texts that belong to no agent"), explanation.nobody)),
  ];
}

export async function playground() {
  const { agents } = await get("agents");
  const shown = h("div.stack", { "aria-live": "polite" });
  const route = async (values) => {
    typed = values;
    fill(shown);
    const answer = await post("explain", { ...values, metadata: Object.fromEntries(metadataOf(values.metadata)) });
    fill(shown, result(answer, teachButton(agents, values.query, answer.decision.candidates[0])));
  };
  const query = textarea("query", typed.query, { required: true, rows: 2, placeholder: t("where is my parcel") });
  query.addEventListener("keydown", (event) => {
    // Enter also ends the composing of Chinese characters.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    query.form.requestSubmit();
  });
  const { after, caller, channel, tenant, metadata } = typed;
  const asking = form("form.card.stack", route,
    field(t("Message"), query),
    h("details", { open: !!(after || caller || channel || tenant || metadata) }, h("summary", t("Who asks, and from where")), h("div.fields",
      field(t("Already talking to"), select("after", [["", t("No agent")], ...agentChoices(agents)], after)),
      field(t("Caller"), input("caller", caller, { placeholder: "user_proxy" })),
      field(t("Channel"), input("channel", channel, { placeholder: "api" })),
      field(t("Tenant"), input("tenant", tenant)),
      field(t("Metadata"), textarea("metadata", metadata, { rows: 1, placeholder: "tier=vip" })))),
    h("div.row", button(t("Route it"), null, { kind: "primary" }), h("span.soft", t("No agent is called, and nothing is stored."))));
  return [asking, shown];
}
