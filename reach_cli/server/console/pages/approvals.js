// The list never changes by itself, so that a button cannot move under the reader's hand.
import { get, post, whyNot } from "../api.js";
import { h, link } from "../dom.js";
import { ask, button, field, input } from "../forms.js";
import { card, empty, exact, facts, notice, pill, row, said, status, table, tabs, toast, traceLink, when } from "../parts.js";
import { t } from "../words.js";

const PAGE = 50;

function whatIsAsked(action) {
  if (action.is_question) return h("p.question", exact(action.arguments.question));
  const argument = ([name, value]) => h("div", h("dt", exact(name)), h("dd", exact(value)));
  return h("dl.arguments", Object.entries(action.arguments).map(argument));
}

function decisions(action, reload) {
  const choice = (label, kind, verb, body, consequence) => {
    const send = async ({ note }) => {
      await post(`actions/${action.id}/${verb}`, { ...body, note: note || null }).finally(reload);
      toast(t("Your decision on {tool} is recorded.", { tool: action.tool }));
    };
    const content = () => [whatIsAsked(action), h("p", consequence), field(t("Note (optional)"), input("note", "", { maxlength: 2000 }))];
    return button(label, () => ask(action.tool, content(), label, send, kind), { kind, refusal: whyNot("approver") });
  };
  if (action.status === "unknown") {
    return [
      choice(t("It happened"), "plain", "settle", { done: true }, t("It is recorded as done. Nothing is sent.")),
      choice(t("It did not happen"), "plain", "settle", { done: false }, t("It is recorded as failed, and may be asked for again. Nothing is sent.")),
    ];
  }
  return [
    choice(t("Approve"), "primary", "approve", { arguments: action.arguments },
      action.is_question ? t("The workflow goes on.") : t("It is carried out at once, with exactly these values.")),
    choice(t("Reject"), "danger", "reject", {}, t("It is not carried out.")),
  ];
}

function actionCard(action, reload) {
  return h("section.card.stack", { "aria-label": action.tool },
    h("div.row.apart", row(h("h2", action.tool), action.is_question && pill(t("workflow step"), "info")), status(action.status)),
    action.repeat_of && notice("warn", t("This seems to repeat an action that was done, or is still open."), action.repeat_of),
    action.status === "unknown" && notice("warn", t("It may or may not have happened. Look for it in the other system, then say which."), action.error),
    whatIsAsked(action),
    facts([
      [t("User"), action.user_id && exact(action.user_id)],
      [t("Tenant"), action.tenant],
      [t("Agent"), action.agent],
      [t("Asked"), when(action.created_at)],
      [t("Expires"), action.expires_at && when(action.expires_at)],
      [t("Id"), h("code", action.id)],
    ]),
    h("div.row.apart", row(decisions(action, reload)), traceLink(action.trace_id)));
}

const history = (actions) => card(null, table([
  [t("Asked"), (action) => when(action.created_at), "tight soft"],
  [t("Action"), (action) => h("a", { href: link("traces", { id: action.trace_id }) }, action.tool)],
  [t("Values"), (action) => h("span.clamp", exact(JSON.stringify(action.arguments))), "wide"],
  [t("Status"), (action) => status(action.status)],
  [t("Decided by"), (action) => [action.decided_by, h("div.soft", said(action.note ?? action.error ?? ""))]],
], actions));

export async function approvals({ show = "awaiting_approval", before }, reload) {
  const [{ actions, next }, unknown] = await Promise.all([
    get("actions", { status: show === "all" ? null : show, before, limit: PAGE }),
    get("actions", { status: "unknown", limit: PAGE }),
  ]);
  const unsettled = unknown.actions.length ? ` (${unknown.actions.length}${unknown.next ? "+" : ""})` : "";
  const choices = { awaiting_approval: t("Waiting"), unknown: t("Outcome unknown") + unsettled, all: t("History") };
  const refusal = whyNot("approver");
  const list = show === "all" ? history(actions) : actions.map((action) => actionCard(action, reload));
  return [
    tabs("approvals", "show", choices, show),
    refusal && notice("info", t("You can look, but not decide."), refusal),
    actions.length ? list : card(null, empty(show === "all" ? t("No actions yet.") : t("Nothing is waiting for you."))),
    row(button(t("Refresh"), reload, { "data-key": "refresh" }), next && h("a", { href: link("approvals", { show, before: next }) }, t("Older"))),
  ];
}
