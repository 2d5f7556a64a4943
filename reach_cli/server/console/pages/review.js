// Before saving: the changes, what `validate` finds, and the recent messages that would move.
import { get, patch, post } from "../api.js";
import { fill, h } from "../dom.js";
import { discard, draft } from "../draft.js";
import { ask, button, field, input } from "../forms.js";
import { figure, nameOf, notice, problem, said, table, toast } from "../parts.js";
import { count, t } from "../words.js";
import { conditions } from "./rule_table.js";

const MOST_GROUPS = 12;

function changes(routing) {
  const places = { aliases: t("Shortcuts"), excludes: t("Not for this agent"), out_of_scope: t("Out of scope") };
  const line = (state, what, where) => h(`li.${state}`, h("b", state === "added" ? "+" : "−"), h("div", what), h("span.soft", where));
  const texts = ({ field, agent, capability, add, remove }) => {
    const where = [agent, capability ?? places[field]].filter(Boolean).join(" · ");
    return [remove.map((text) => line("removed", said(text), where)), add.map((text) => line("added", said(text), where))];
  };
  const rule = (state, each) => each && line(state, conditions(each), `${each.name ?? t("Rules")} → ${each.capability ?? each.agent}`);
  return h("ul.changes",
    draft.texts.map(texts),
    draft.rules.map(({ before, after }) => [rule("removed", before), rule("added", after)]),
    draft.threshold !== null && [line("removed", routing.threshold, t("Threshold")), line("added", draft.threshold, t("Threshold"))]);
}

function findings(diagnostics) {
  const finding = ({ severity, code, message, help }) => notice(severity === "error" ? "bad" : "warn", `${code}: ${message}`, help);
  return diagnostics.length ? diagnostics.map(finding) : notice("good", t("The checks find nothing new."));
}

function effect(diff) {
  if (!diff.rows) return h("p.soft", t("There is no recent traffic to try the changes on."));
  const examples = (group) => [...new Set(group.examples.map(({ query }) => query))].slice(0, 3).map((query) => h("div.clamp", said(query)));
  return [
    h("dl.figures",
      figure(t("Recent messages tried"), count(diff.rows)),
      figure(t("Would go elsewhere"), count(diff.moved)),
      figure(t("Put right"), count(diff.fixed)),
      figure(t("Made wrong"), h("span", { class: diff.broken > 0 && "alarm" }, count(diff.broken)))),
    h("p.soft", t("Right and wrong are known only for messages that somebody has marked: {n} of these.", { n: count(diff.labelled) })),
    diff.groups.length > 0 && table([
      [t("From"), (group) => nameOf(group.source), "tight"],
      [t("To"), (group) => nameOf(group.target), "tight"],
      [t("Messages"), (group) => count(group.rows), "number"],
      [t("Such as"), examples, "wide"],
    ], diff.groups.slice(0, MOST_GROUPS)),
  ];
}

export function review(routing, reload) {
  let { version } = routing;
  const results = h("div.stack", { "aria-live": "polite" });
  const allowSaving = (allowed) => (results.closest("form").querySelector("[type=submit]").disabled = !allowed);

  async function tryOnLatest() {
    await reload();
    await get("routing").then((latest) => ({ version } = latest), () => {});
    check();
  }

  function showFailure(error) {
    if (error.code !== "outrun") return fill(results, problem(error));
    fill(results,
      notice("warn", t("Somebody else has changed the rules or examples meanwhile. Nothing was saved."), t("Your changes are kept, and can be added to theirs.")),
      h("div", button(t("Check my changes on top of theirs"), tryOnLatest)));
  }

  async function check() {
    allowSaving(false);
    fill(results, h("p.working", t("Trying the changes on recent messages…")));
    try {
      const { diagnostics, diff, files } = await post("routing/preview", { ...draft, version });
      const where = routing.kept_in === "remote" ? t("Saving makes a new version for every server. It changes: {files}", { files: files.join(", ") })
        : t("Saving takes effect at once. It changes: {files}", { files: files.join(", ") || "–" });
      fill(results, findings(diagnostics), diff ? [effect(diff), h("p.soft", where)] : h("p", t("Put the errors right, then check again.")));
      allowSaving(diff);
    } catch (error) {
      showFailure(error);
    }
  }

  async function save({ note }) {
    try {
      await patch("routing", { ...draft, version, note });
    } catch (error) {
      if (error.code !== "outrun") throw error;
      allowSaving(false);
      showFailure(error);
      return false;
    }
    discard();
    toast(t("Saved. New messages follow the changes."));
    await reload();
  }

  const note = routing.kept_in === "remote" && field(t("Note (optional)"), input("note", "", { maxlength: 500 }));
  ask(t("Check and save"), [changes(routing), results, note], t("Save"), save);
  results.closest("dialog").classList.add("broad");
  check();
}
