// What several pages show.
import { h, link } from "./dom.js";
import { date, fromNow, percent, t, term } from "./words.js";

const TONES = {
  good: "completed success delivered approved ok",
  bad: "failed partial undelivered error timeout",
  warn: "refused unknown in_doubt expired awaiting_approval warning",
  info: "human pending queued sending held waiting",
};
const INVISIBLE = /(?!\n)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Somebody else's text: it keeps its line breaks, and its direction stays inside it. */
export const said = (text) => h("bdi.said", text);

/** A value that a person must be able to check, so invisible characters are spelt out. */
export function exact(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return said(text.replace(INVISIBLE, (sign) => `⟨U+${sign.codePointAt(0).toString(16).toUpperCase()}⟩`));
}

export const pill = (text, tone = "plain") => h(`span.pill.${tone}`, text);

export function status(name) {
  return pill(term(name), Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(name)));
}

export const when = (time) => h("time", { title: date(time) }, fromNow(time));
export const card = (title, ...content) => h("section.card", title && h("h2", title), content);
export const empty = (text) => h("p.empty", text);
export const row = (...content) => h("div.row", content);
export const traceLink = (id) => id && h("a", { href: link("traces", { id }) }, t("See the trace"));
export const nameOf = (agent) => (!agent || agent === "none" ? t("No agent") : agent);
export const target = (agent, capability) => [nameOf(agent), capability && h("span.soft", ` ${capability}`)];

export const notice = (tone, text, more) =>
  h(`div.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, said(text), more && h("p.soft", more));

export const problem = (error) => notice("bad", error.message, error.help);

/** Labelled values; those with no value are left out. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return h("dl.facts", given.map(([name, value]) => h("div", h("dt", name), h("dd", value))));
}

export const figure = (name, value, note) =>
  h("div.figure", h("dt", name), h("dd", value), note && h("dd.soft", note));

/** Each column is [heading, cell of an item, class]. */
export function table(columns, items) {
  const head = h("tr", columns.map(([name, , kind]) => h("th", { scope: "col", class: kind }, name)));
  const line = (item) => h("tr", columns.map(([, cell, kind]) => h("td", { class: kind }, cell(item))));
  return h("div.scroll", h("table", h("thead", head), h("tbody", items.map(line))));
}

/** Links that pick a view of one page; `choices` is {value: label}. */
export function tabs(page, name, choices, chosen) {
  const tab = ([value, label]) =>
    h("a", { href: link(page, { [name]: value }), "aria-current": value === chosen && "true", "data-key": `tab ${value}` }, label);
  return h("div.tabs", Object.entries(choices).map(tab));
}

export function meter(confidence, threshold) {
  const mark = threshold != null && h("i", { style: { left: percent(threshold, 1) } });
  return h("div.meter", h("div", h("b", { style: { width: percent(confidence, 1) } }), mark), percent(confidence));
}

export function toast(text) {
  const element = h("div.toast", text);
  document.querySelector("#toasts").append(element);
  setTimeout(() => element.remove(), 5000);
}
