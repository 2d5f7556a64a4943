import { get, post, whyNot } from "../api.js";
import { fill, h, link, refill, whileShown } from "../dom.js";
import { ask, button, field, form, textarea } from "../forms.js";
import { card, empty, facts, notice, pill, row, said, status, tabs, toast, traceLink, when } from "../parts.js";
import { t } from "../words.js";

const REFRESH_SECONDS = 4;
const MOST_CASES = 200;
const PICTURES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/** Unsent replies by case, so that a look at another page loses none. */
const unsent = new Map();

const reasons = () => ({
  asked: t("The user asked for a person"),
  fallback: t("No agent was sure enough"),
  handoff: t("An agent passed it on"),
  failure: t("An agent failed"),
  flagged: t("The agent asked for a check"),
  pattern: t("The reply matches a review pattern"),
});

function standing(each) {
  if (each.status !== "open") return status(each.status);
  if (each.kind === "review") return pill(t("reply to check"), "info");
  return each.needs_answer ? pill(t("needs an answer"), "warn") : pill(t("answered"), "good");
}

/** An address is shown and not fetched: it is the user's, and would learn of the reader. */
function file({ name, media_type: type, url, data }) {
  if (!data) return h("div.soft", said([name, url].filter(Boolean).join(" ") || t("A file")));
  if (PICTURES.includes(type)) return h("img", { src: `data:${type};base64,${data}`, alt: name ?? t("A file") });
  return h("div", h("a", { href: `data:application/octet-stream;base64,${data}`, download: name ?? "file" }, name ?? t("A file")));
}

function bubble({ role, author, at, text, files }) {
  const who = author || { user: t("User"), bot: "reach", person: t("A person") }[role];
  return h(`div.bubble.${role}`, h("div.soft", said(who), " · ", when(at)), said(text), files.map(file));
}

function controls({ id, kind, draft }, reload) {
  const refusal = whyNot("approver");
  const act = async (verb, body, done) => {
    await post(`inbox/${id}/${verb}`, body);
    unsent.delete(id);
    toast(done);
    await reload();
  };
  const oninput = ({ target }) => unsent.set(id, target.value);
  const box = textarea("text", unsent.get(id) ?? draft?.text, { oninput, disabled: !!refusal, required: kind === "handover" });
  if (kind === "review") {
    const approve = ({ text }) => act("approve", unsent.has(id) ? { text } : {}, t("The reply is on its way."));
    const withdraw = () => ask(t("Withdraw the reply?"), h("p", t("The user is told that there is no answer.")), t("Withdraw"),
      () => act("reject", {}, t("The reply is withdrawn.")), "danger");
    return form("form.stack", approve,
      field(t("The agent's reply, which you may reword"), box),
      draft.attachments.map(file),
      row(button(t("Approve and send"), null, { kind: "primary", refusal }), button(t("Withdraw"), withdraw, { kind: "danger", refusal })));
  }
  const handBack = () => ask(t("Hand back to the agents?"),
    h("label.row", h("input", { type: "checkbox", name: "discard" }), t("Drop any replies that agents wrote in the meantime")),
    t("Hand back"), ({ discard }) => act("hand-back", { discard_held: !!discard }, t("The agents have the conversation again.")));
  return form("form.stack", ({ text }) => act("reply", { text }, t("The reply is on its way.")),
    field(t("Your reply"), box, t("Ctrl+Enter sends it.")),
    row(button(t("Send"), null, { kind: "primary", refusal, "data-key": "send" }), button(t("Hand back"), handBack, { refusal })));
}

async function conversation(id, reload) {
  const path = `inbox/${encodeURIComponent(id)}`;
  const { case: shown, transcript } = await get(path);
  const lines = h("div", transcript.map(bubble));
  whileShown(lines, REFRESH_SECONDS, async () => {
    const latest = await get(path);
    if (!lines.isConnected) return;
    if (latest.case.status !== shown.status) return reload();
    const known = new Set(transcript.map((line) => line.id));
    const fresh = latest.transcript.filter((line) => !known.has(line.id));
    transcript.push(...fresh);
    lines.append(...fresh.map(bubble));
  });
  return h("section.card.stack",
    h("div.row.apart", h("h2", reasons()[shown.reason] ?? shown.reason), traceLink(shown.trace_id)),
    facts([
      [t("User"), shown.user_id && said(shown.user_id)],
      [t("Channel"), shown.channel],
      [t("Agent"), shown.agent],
      [t("Why"), shown.detail && said(shown.detail)],
      [t("Closed by"), shown.closed_by],
    ]),
    h("div.transcript", { role: "log", tabindex: 0, "aria-label": t("Conversation") }, lines),
    shown.status === "open" && controls(shown, reload));
}

export async function inbox({ show = "open", id }, reload) {
  const find = async () => (await get("inbox", { closed: show === "closed", limit: MOST_CASES })).cases;
  const cases = await find();
  const chosen = id ?? cases[0]?.id;
  // The address names the case, or a reload could put another user behind the reply box.
  if (!id && chosen && location.hash.startsWith(link("inbox"))) history.replaceState(null, "", link("inbox", { show, id: chosen }));
  const item = (each) => h("a", { href: link("inbox", { show, id: each.id }), "aria-current": each.id === chosen && "true", "data-key": each.id },
    h("div.row.apart", h("strong.clamp", said(each.user_id || each.session_id)), standing(each)),
    h("div.clamp", said(each.last_message)),
    h("div.soft", `${each.channel} · `, when(each.opened_at)));
  const items = (found) => (found.length ? found.map(item) : empty(show === "closed" ? t("No closed conversations.") : t("Nobody is waiting.")));
  const list = fill(h("div.card.menu"), items(cases));
  whileShown(list, REFRESH_SECONDS, async () => refill(list, items(await find())));
  const refusal = whyNot("approver");
  return [
    tabs("inbox", "show", { open: t("Open"), closed: t("Closed") }, show),
    refusal && notice("info", t("You can look, but not decide."), refusal),
    chosen ? h("div.split", list, await conversation(chosen, reload)) : list,
  ];
}
