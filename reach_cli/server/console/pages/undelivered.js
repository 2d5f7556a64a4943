import { get, post, whyNot } from "../api.js";
import { h, link } from "../dom.js";
import { ask, button } from "../forms.js";
import { card, empty, facts, notice, row, said, status, toast, traceLink, when } from "../parts.js";
import { t } from "../words.js";

const PAGE = 50;

function deliveryCard(delivery, reload) {
  const inDoubt = delivery.status === "in_doubt";
  const choice = (label, kind, verb, body, consequence, done) => {
    const send = async () => {
      await post(`deliveries/${delivery.id}/${verb}`, body).finally(reload);
      toast(done);
    };
    return button(label, () => ask(label, h("p", consequence), label, send, kind), { kind, refusal: whyNot("approver") });
  };
  const queued = t("It is back in the queue.");
  return h("section.card.stack",
    h("div.row.apart", h("h2", said(t("To {to} on {channel}", { to: delivery.to || "–", channel: delivery.channel }))), status(delivery.status)),
    h("div.bubble.bot", said(delivery.text)),
    delivery.error && notice(inDoubt ? "warn" : "bad", delivery.error, delivery.help),
    facts([
      [t("Written"), when(delivery.created_at)],
      [t("Last tried"), when(delivery.updated_at)],
      [t("Parts sent"), delivery.parts > 1 && `${delivery.parts_sent} / ${delivery.parts}`],
      [t("Tenant"), delivery.tenant],
    ]),
    h("div.row.apart", row(
      choice(t("Send again"), "primary", "resend", {},
        inDoubt ? t("It may have arrived already, in which case the user gets it twice.") : t("Sending goes on from the part that failed."), queued),
      inDoubt && choice(t("It did arrive"), "plain", "resend", { arrived: true }, t("Only the parts after the one in doubt are sent."), t("It is noted as arrived.")),
      choice(t("Discard"), "danger", "discard", {}, t("The message is given up, and leaves this list."), t("The message is discarded.")),
    ), traceLink(delivery.turn_id)));
}

export async function undelivered({ before }, reload) {
  const { deliveries } = await get("deliveries", { before, limit: PAGE });
  const refusal = whyNot("approver");
  return [
    refusal && notice("info", t("You can look, but not decide."), refusal),
    deliveries.length ? deliveries.map((each) => deliveryCard(each, reload)) : card(null, empty(t("No message is stuck."))),
    row(
      button(t("Refresh"), reload, { "data-key": "refresh" }),
      deliveries.length === PAGE && h("a", { href: link("undelivered", { before: deliveries.at(-1).id }) }, t("Older"))),
  ];
}
