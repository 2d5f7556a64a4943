// The public API. The key goes in a header and never in a cookie, so no other site can send it.
import { t } from "./words.js";

const ROLES = ["user", "reader", "approver", "admin"];
const KEY = "reach-key";

/** Who is signed in, as /v1/me tells it. */
export const me = {};

export class Problem extends Error {
  constructor({ status, detail, help, code }) {
    super(detail);
    Object.assign(this, { status, help, code });
  }
}

/** A whole number too large for JavaScript, such as an account's, must be shown as it is. */
function exactly(_, value, { source } = {}) {
  const wouldChange = Number.isInteger(value) && !Number.isSafeInteger(value);
  return wouldChange && source ? JSON.rawJSON(source) : value;
}

async function request(method, path, body, key = sessionStorage.getItem(KEY)) {
  const headers = { "content-type": "application/json" };
  if (key) headers.authorization = `Bearer ${key}`;
  let response, answer;
  try {
    response = await fetch(`v1/${path}`, { method, headers, body: JSON.stringify(body), cache: "no-store" });
    answer = JSON.parse(await response.text(), exactly);
  } catch {
    const help = method === "GET" ? t("Try again in a moment.") : t("Check whether it took effect before you try again.");
    throw new Problem({ status: 0, detail: t("The server did not answer."), help });
  }
  if (response.status === 401 && me.role) signOut();
  if (!response.ok) throw new Problem({ ...answer, status: response.status });
  return answer;
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return request("GET", `${path}?${new URLSearchParams(given)}`);
}

export const post = (path, body = {}) => request("POST", path, body);
export const patch = (path, body) => request("PATCH", path, body);

export async function signIn(key) {
  Object.assign(me, await request("GET", "me", undefined, key));
  if (key) sessionStorage.setItem(KEY, key);
}

export function signOut() {
  sessionStorage.removeItem(KEY);
  location.reload();
}

export const isAtLeast = (role) => ROLES.indexOf(me.role) >= ROLES.indexOf(role);

/** Why this key may not make a change that needs `role`, or null if it may. */
export function whyNot(role) {
  if (!isAtLeast(role)) return needsRole(role);
  return me.read_only ? t("Your key is read-only.") : null;
}

export const needsRole = (role) =>
  t("This needs a key with the role “{role}”; yours has “{own}”.", { role, own: me.role });
