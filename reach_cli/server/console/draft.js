// Unsaved changes to rules and examples, in the form that the API takes. They outlast a page.
export const draft = { texts: [], rules: [], threshold: null };

export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** A list is {field, agent, capability}, with null for what does not apply. */
export function changeTo({ field, agent, capability }) {
  const isIt = (each) => each.field === field && each.agent === agent && each.capability === capability;
  return draft.texts.find(isIt) ?? { field, agent, capability, add: [], remove: [] };
}

/** Puts a text among a list's `add` or `remove`, or with `wanted` false takes it out again. */
export function mark(list, side, text, wanted = true) {
  const change = changeTo(list);
  change[side] = [...change[side].filter((each) => each !== text), ...(wanted ? [text] : [])];
  const others = draft.texts.filter((each) => each !== change);
  draft.texts = change.add.length || change.remove.length ? [...others, change] : others;
}

/** `before` is null for a new rule, and `after` for a removed one. */
export function changeRule(change, after) {
  const others = draft.rules.filter((each) => each !== change);
  change.after = after;
  draft.rules = same(change.before, after) ? others : [...others, change];
}

export const changeCount = () =>
  draft.texts.reduce((n, { add, remove }) => n + add.length + remove.length, draft.rules.length + (draft.threshold !== null));

export const discard = () => Object.assign(draft, { texts: [], rules: [], threshold: null });

addEventListener("beforeunload", (event) => changeCount() && event.preventDefault());
