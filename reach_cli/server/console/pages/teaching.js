// From a message that went wrong to an example that would have put it right.
import { whyNot } from "../api.js";
import { link } from "../dom.js";
import { mark } from "../draft.js";
import { ask, button, chosenTarget, field, targetSelect, textarea } from "../forms.js";
import { t } from "../words.js";

export function teachButton(agents, text, suggested) {
  const add = (values) => {
    const { agent, capability } = chosenTarget(values);
    const list = agent === "none" ? { field: "out_of_scope", agent: null, capability } : { field: "examples", agent, capability };
    mark(list, "add", values.text.replace(/\s+/g, " ").trim());
    location.hash = link("rules", list.agent ? { agent } : { part: "out_of_scope" });
  };
  const open = () => ask(t("Add as an example"), [
    field(t("Example"), textarea("text", text, { required: true, maxlength: 2000 }), t("Take out names, numbers and anything else that is personal.")),
    field(t("It belongs to"), targetSelect(agents, t("No agent"), suggested)),
  ], t("Add"), add);
  return button(t("Add as an example"), open, { refusal: whyNot("admin") });
}
