// The shell: signing in, the menu, and the page that the address names.
import { get, isAtLeast, me, needsRole, signIn, signOut } from "./api.js";
import { fill, h, link, refill, whileShown } from "./dom.js";
import { button, field, form, input } from "./forms.js";
import { approvals } from "./pages/approvals.js";
import { inbox } from "./pages/inbox.js";
import { overview } from "./pages/overview.js";
import { playground } from "./pages/playground.js";
import { rules } from "./pages/rules.js";
import { traces } from "./pages/traces.js";
import { undelivered } from "./pages/undelivered.js";
import { notice, problem } from "./parts.js";
import { language, switchLanguage, t, term } from "./words.js";

const MOST_COUNTED = 100;
const COUNT_SECONDS = 15;
const RETRY_SECONDS = 5;

/** Each page is `async (parameters, reload) => content`. */
const pages = () => new Map([
  ["overview", [t("Overview"), overview]],
  ["playground", [t("Playground"), playground]],
  ["traces", [t("Traces"), traces]],
  ["approvals", [t("Approvals"), approvals]],
  ["inbox", [t("Inbox"), inbox]],
  ["undelivered", [t("Undelivered"), undelivered]],
  ["rules", [t("Rules and examples"), rules]],
]);

const main = h("main", { tabindex: -1 });
const offline = h("div");
const badges = { approvals: h("span.badge"), inbox: h("span.badge"), undelivered: h("span.badge") };
let latestVisit = 0;

async function countWaiting() {
  if (!isAtLeast("reader")) return;
  const limit = MOST_COUNTED;
  try {
    const [waiting, unknown, { cases }, { deliveries }] = await Promise.all([
      get("actions", { status: "awaiting_approval", limit }),
      get("actions", { status: "unknown", limit }),
      get("inbox", { limit }),
      get("deliveries", { limit }),
    ]);
    const found = { approvals: [...waiting.actions, ...unknown.actions], inbox: cases, undelivered: deliveries };
    for (const [name, { length }] of Object.entries(found)) {
      fill(badges[name], length >= limit ? `${limit - 1}+` : length || null);
    }
    fill(offline);
  } catch (error) {
    fill(offline, notice("warn", error.message, t("What you see may be out of date.")));
  }
}

/** A page that failed because the server was away comes back by itself. */
function failedPage(error) {
  const shown = problem(error);
  if (error.status === 0 || error.status >= 500) whileShown(shown, RETRY_SECONDS, reload);
  return shown;
}

async function showPage() {
  const visit = ++latestVisit;
  const [, asked, query] = location.hash.match(/^#\/(\w+)\??(.*)/) ?? [];
  const name = pages().has(asked) ? asked : "overview";
  const [title, page] = pages().get(name);
  for (const item of document.querySelectorAll("nav a")) item.ariaCurrent = item.hash === link(name) ? "page" : null;
  main.ariaBusy = "true";
  const parameters = Object.fromEntries(new URLSearchParams(query));
  const content = isAtLeast("reader")
    ? await page(parameters, reload).catch(failedPage)
    : notice("warn", needsRole("reader"));
  if (visit !== latestVisit) return;
  if (main.dataset.page !== name) {
    if (main.dataset.page) main.focus();
    scrollTo(0, 0);
  }
  document.title = `${title} · reach`;
  main.dataset.page = name;
  refill(main, h("h1", title), content);
  main.ariaBusy = null;
}

const reload = () => Promise.all([showPage(), countWaiting()]);

function languageButton(redraw) {
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  const [label, lang] = language === "zh" ? ["English", "en"] : ["中文", "zh-CN"];
  const onclick = () => {
    switchLanguage();
    redraw();
  };
  return button(label, onclick, { lang, "data-key": "language" });
}

const brand = () => h("div.brand", h("img", { src: "console/icon.svg", alt: "" }), "reach");

function showShell() {
  const item = ([name, [title]]) => h("a", { href: link(name), onclick: () => location.hash === link(name) && reload() }, title, badges[name]);
  const who = me.has_key ? [me.name, term(me.role), me.tenant].filter(Boolean).join(" · ") : t("No keys: this machine only");
  const side = h("header",
    brand(),
    h("nav", [...pages()].map(item)),
    h("div.account", h("span.soft", who), languageButton(showShell), me.has_key && button(t("Sign out"), signOut)));
  const skip = button(t("Skip to the page"), () => main.focus(), { kind: "skip" });
  refill(document.body, skip, side, h("div.content", offline, main), h("div", { id: "toasts", role: "status" }));
  whileShown(side, COUNT_SECONDS, countWaiting);
  onhashchange = showPage;
  reload();
}

function showSignIn(failure) {
  const enter = async ({ key }) => {
    const unknown = new Error(t("That key is not known."));
    if (/[^ -~]/.test(key.trim())) throw unknown;
    await signIn(key.trim()).catch((error) => Promise.reject(error.status === 401 ? unknown : error));
    showShell();
  };
  const key = input("key", "", { type: "password", required: true, autocomplete: "current-password" });
  fill(document.body, form("form.card.stack.sign-in", enter,
    h("div.row.apart", brand(), languageButton(() => showSignIn(failure))),
    failure.status !== 401 && problem(failure),
    field(t("API key"), key, t("Whoever runs this server can give you one. It is kept until this tab is closed.")),
    button(t("Sign in"), null, { kind: "primary" })));
  key.focus();
}

signIn().then(showShell, showSignIn);
