"use strict";
// Everything from the log enters the page as a text node, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const { report } = data;
const NONE = "none";
const MATRIX_AGENTS = 12;
const ERRORS_SHOWN = 300;

const WORDS = {
  title: ["Routing replay", "路由回放报告"],
  about: ["{0} rows, {1} labelled, {2} skipped", "共 {0} 行，已标注 {1} 行，跳过 {2} 行"],
  model: ["model {0}", "模型 {0}"],
  otherLanguage: ["中文", "English"],
  threshold: ["Threshold", "阈值"],
  current: ["Current {0}", "当前 {0}"],
  recommended: ["Recommended {0}", "推荐 {0}"],
  advice: [
    "Recommended threshold: {0}. On rows that the choice did not see, precision is {1} ({2}) and recall {3} ({4}), with 95% intervals.",
    "推荐阈值：{0}。在未参与选择的行上，精确率为 {1}（{2}），召回率为 {3}（{4}），括号内为 95% 置信区间。",
  ],
  copies: [
    "Rows that copy a registry example: {0}. They flatter the figures.",
    "有 {0} 行与注册表中的示例相同，会使指标偏高。",
  ],
  precision: ["Precision", "精确率"],
  recall: ["Recall", "召回率"],
  coverage: ["Coverage", "覆盖率"],
  misrouted: ["Misrouted", "错误路由"],
  refused: ["Refused", "拒识"],
  outOfScope: ["Out of scope refused", "范围外拒识率"],
  byThreshold: ["By threshold", "指标随阈值的变化"],
  curve: ["Precision against recall", "精确率–召回率曲线"],
  curveHelp: ["The dot follows the slider.", "圆点随滑块移动。"],
  calibration: ["Calibration", "置信度校准"],
  calibrationHelp: ["On the diagonal, confidence means what it says.", "点落在对角线上，说明置信度与实际正确率一致。"],
  confidence: ["Confidence", "置信度"],
  right: ["Right", "正确率"],
  agents: ["Agents", "各智能体"],
  agent: ["Agent", "智能体"],
  support: ["Expected", "应得行数"],
  traffic: ["Traffic", "实得行数"],
  confusion: ["Confusion matrix", "混淆矩阵"],
  matrixHelp: [
    "A row is the expected agent, a column the one that got it. Click a cell for its errors.",
    "行为期望的智能体，列为实际分配的智能体。点击单元格可查看对应的错误。",
  ],
  matrixCut: [" The {0} most confused agents are shown.", "仅显示混淆最多的 {0} 个智能体。"],
  others: ["(others)", "（其他）"],
  nobody: ["(no agent)", "（无）"],
  errors: ["Errors", "错误明细"],
  search: ["Search queries and agents", "搜索问题或智能体"],
  count: ["{0} at this threshold.", "当前阈值下共 {0} 条。"],
  countCut: [" The first {0} are listed.", "列出前 {0} 条。"],
  casesCut: [" The page holds the {0} worst queries; --errors writes them all.", "页面仅收录最严重的 {0} 条问题，完整列表请用 --errors 导出。"],
  query: ["Query", "问题"],
  kind: ["Kind", "类型"],
  expected: ["Expected", "期望"],
  got: ["Got", "实际"],
  row: ["Row", "位置"],
  "wrong agent": ["wrong agent", "分错智能体"],
  "wrongly stayed": ["wrongly stayed", "该切换未切换"],
  "wrongly moved": ["wrongly moved", "不该切换却切换"],
  "should be refused": ["should be refused", "应当拒识"],
  "wrongly refused": ["wrongly refused", "误拒"],
};

const atThreshold = (value) => report.sweep.findIndex((point) => point.threshold === value);
const state = { chinese: navigator.language.startsWith("zh"), at: atThreshold(report.threshold), pair: null };

const $ = (id) => document.getElementById(id);
const say = (key, ...values) => WORDS[key][+state.chinese].replace(/\{(\d)\}/g, (_, n) => values[n]);
const number = (value) => value.toLocaleString("en");
const percent = (value) => (Number.isFinite(value) ? `${(100 * value).toFixed(1)}%` : "–");
const cut = (value) => value.toFixed(Math.max(2, (String(value).split(".")[1] ?? "").length));
const named = (agent) => (agent === NONE ? say("nobody") : agent ?? say("others"));

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function table(id, headers, rows) {
  const line = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
  const body = html("tbody", {}, ...rows.map((cells) => line("td", cells)));
  $(id).replaceChildren(html("thead", {}, line("th", headers.map((key) => say(key)))), body);
}

/** Rows as [expected, got, count] at the slider's threshold; expected is null without a label. */
function outcomes() {
  const refused = new Map(data.labels);
  const routed = data.routes.filter(([, , start, stop]) => start <= state.at && state.at < stop);
  for (const [expected, , , , rows] of routed) refused.set(expected, refused.get(expected) - rows);
  return [
    ...routed.map(([expected, got, , , rows]) => [expected, got, rows]),
    ...[...refused].map(([expected, rows]) => [expected, NONE, rows]),
  ];
}

function totals(rows, keyOf) {
  const sums = new Map();
  for (const [expected, got, count] of rows) {
    const key = keyOf(expected, got);
    sums.set(key, (sums.get(key) ?? 0) + count);
  }
  return (key) => sums.get(key) ?? 0;
}

function showFigures(rows) {
  const point = report.sweep[state.at];
  const outOfScope = totals(rows, (expected, got) => expected === NONE && got)(NONE) / report.out_of_scope.rows;
  const figures = report.labelled
    ? [
        [say("precision"), percent(point.routed ? point.precision : NaN), "precision"],
        [say("recall"), percent(point.recall), "recall"],
        ["F1", percent(point.f1)],
        [say("coverage"), percent(point.coverage)],
        [say("misrouted"), number(point.routed - point.right)],
        [say("outOfScope"), percent(outOfScope)],
      ]
    : [[say("coverage"), percent(point.coverage)], [say("refused"), number(report.rows - point.routed)]];
  $("figures").replaceChildren(
    ...figures.map(([name, value, colour = ""]) => html("div", {}, html("dt", {}, name), html("dd", { class: colour }, value))),
  );
}

/** Draws the axes, and gives functions that draw in the chart's own units. */
function chart(id, across, up, floor = 0) {
  const node = $(id);
  const x = (value) => 50 + 284 * value;
  const y = (value) => 212 - (202 * (value - floor)) / (1 - floor);
  const line = (x1, y1, x2, y2, kind = "") => node.append(svg("line", { x1: x(x1), y1: y(y1), x2: x(x2), y2: y(y2), class: kind }));
  const text = (attributes, words) => node.append(svg("text", { "text-anchor": "middle", ...attributes }, words));
  fill(node, { viewBox: "0 0 352 250", "aria-label": node.previousElementSibling.textContent }, []).replaceChildren();
  for (let tick = 0; tick <= 5; tick++) {
    const level = floor + ((1 - floor) * tick) / 5;
    line(0, level, 1, level);
    text({ x: 44, y: y(level) + 4, "text-anchor": "end" }, `${Math.round(100 * level)}%`);
    text({ x: x(tick / 5), y: 228 }, across === "recall" ? `${20 * tick}%` : (tick / 5).toFixed(1));
  }
  text({ x: x(0.5), y: 246 }, say(across));
  if (up) text({ transform: "translate(10 111) rotate(-90)" }, say(up));
  return {
    line,
    path: (points, kind) => node.append(svg("polyline", { points: points.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), class: kind })),
    dot: (a, b, kind, r = 5, title = "") => node.append(svg("circle", { cx: x(a), cy: y(b), r, class: kind }, svg("title", {}, title))),
  };
}

function showCharts() {
  const point = report.sweep[state.at];
  const routing = report.sweep.filter((each) => each.routed);
  const series = report.labelled ? ["coverage", "recall", "precision"] : ["coverage"];
  const sweep = chart("by-threshold", "threshold");
  sweep.line(point.threshold, 0, point.threshold, 1, "guide");
  for (const name of series) {
    const points = name === "precision" ? routing : report.sweep;
    sweep.path(points.map((each) => [each.threshold, each[name]]), name);
    if (points.includes(point)) sweep.dot(point.threshold, point[name], name, 4);
  }
  $("legend").replaceChildren(...series.reverse().map((name) => html("span", { class: name }, say(name))));
  if (!report.labelled) return;

  const lowest = Math.min(0.9, ...routing.map((each) => each.precision));
  const curve = chart("curve", "recall", "precision", Math.floor(10 * lowest) / 10);
  curve.path(routing.map((each) => [each.recall, each.precision]), "precision");
  if (point.routed) curve.dot(point.recall, point.precision, "recall", 6);

  const calibration = chart("calibration", "confidence", "right");
  const most = Math.max(...report.calibration.map((bin) => bin.rows));
  calibration.line(0, 0, 1, 1, "guide");
  for (const bin of report.calibration) {
    calibration.dot(bin.confidence, bin.right, "precision", 3 + 6 * Math.sqrt(bin.rows / most), `${percent(bin.right)} (${number(bin.rows)})`);
  }
}

function showAgents(rows) {
  const traffic = totals(rows, (_, got) => got);
  const judged = totals(rows, (expected, got) => expected !== null && got);
  const right = totals(rows, (expected, got) => expected === got && got);
  const agents = Object.entries(report.agents).sort(([, a], [, b]) => b.support - a.support || b.traffic - a.traffic);
  const judgement = (name, { support }) =>
    report.labelled ? [percent(right(name) / judged(name)), percent(right(name) / support), number(support)] : [];
  table(
    "agents",
    ["agent", ...(report.labelled ? ["precision", "recall", "support"] : []), "traffic"],
    agents.map(([name, figures]) => [name, ...judgement(name, figures), number(traffic(name))]),
  );
}

// Chosen once, so that the matrix keeps its shape while the slider moves.
const allAgents = Object.keys(report.agents);
const isRefusal = (pair) => [pair.expected, pair.got].includes(NONE);
const byConfusion = [...report.confusions].sort((a, b) => isRefusal(a) - isRefusal(b)).flatMap((pair) => [pair.expected, pair.got]);
const matrixAgents = [...new Set([...byConfusion, ...allAgents])].filter((name) => name !== NONE).slice(0, MATRIX_AGENTS).sort();
const inMatrix = (agent) => (agent === NONE || matrixAgents.includes(agent) ? agent : null);

function showMatrix(rows) {
  const isCut = allAgents.length > MATRIX_AGENTS;
  const names = [...matrixAgents, ...(isCut ? [null] : []), NONE];
  const labelled = rows.filter(([expected]) => expected !== null);
  const count = totals(labelled, (expected, got) => `${inMatrix(expected)}\n${inMatrix(got)}`);
  const support = totals(labelled, inMatrix);
  const cell = (expected, got) => {
    const node = html("td", { title: `${named(expected)} → ${named(got)}` });
    const found = count(`${expected}\n${got}`);
    if (!found || (expected === null && got === null)) return node;
    const strength = 8 + 50 * Math.sqrt(found / support(expected));
    node.style.background = `color-mix(in srgb, var(--${expected === got ? "good" : "bad"}) ${strength}%, transparent)`;
    if (expected === got) return fill(node, {}, [found]);
    const button = html("button", { type: "button" }, found);
    button.onclick = () => {
      update({ pair: [expected, got] });
      $("errors").scrollIntoView({ behavior: "smooth", block: "end" });
    };
    return fill(node, {}, [button]);
  };
  $("matrix").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}), ...names.map((got) => html("th", { title: named(got) }, html("span", {}, named(got)))))),
    html("tbody", {}, ...names.map((expected) =>
      html("tr", {}, html("th", { title: named(expected) }, named(expected)), ...names.map((got) => cell(expected, got))))),
  );
  $("matrix-help").textContent = say("matrixHelp") + (isCut ? say("matrixCut", MATRIX_AGENTS) : "");
}

function showErrors() {
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  const words = fold($("search").value).split(/\s+/);
  const errors = data.cases
    .map((each) => ({ ...each, ...each.spans.find((span) => state.at < span.stop) }))
    .filter((each) => each.mistake)
    .filter((each) => !state.pair || (inMatrix(each.expected) === state.pair[0] && inMatrix(each.got) === state.pair[1]))
    .filter((each) => words.every((word) => fold(`${each.query} ${each.expected} ${each.got} ${say(each.mistake)}`).includes(word)))
    .sort((a, b) => (a.got === NONE) - (b.got === NONE) || b.confidence - a.confidence);
  table(
    "errors",
    ["query", "kind", "expected", "got", "confidence", "row"],
    errors.slice(0, ERRORS_SHOWN).map((each) => [
      each.query, say(each.mistake), named(each.expected), named(each.got), each.confidence.toFixed(2),
      each.row + (each.rows > 1 ? ` ×${number(each.rows)}` : ""),
    ]),
  );
  $("errors-count").textContent =
    say("count", number(errors.reduce((sum, each) => sum + each.rows, 0))) +
    (errors.length > ERRORS_SHOWN ? say("countCut", ERRORS_SHOWN) : "") +
    (data.cases_cut ? say("casesCut", number(data.cases.length)) : "");
  $("pair").hidden = !state.pair;
  $("pair").textContent = state.pair ? `${state.pair.map(named).join(" → ")} ✕` : "";
}

function showWords() {
  const { recommended, copies } = report;
  document.documentElement.lang = state.chinese ? "zh-CN" : "en";
  for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.dataset.say);
  const sizes = say("about", ...[report.rows, report.labelled, report.skipped].map(number));
  $("about").textContent = [data.sources, sizes, say("model", report.model)].join(" · ");
  $("language").textContent = say("otherLanguage");
  $("search").placeholder = $("search").ariaLabel = say("search");
  const range = (bounds) => bounds.map(percent).join("–");
  const advice = [
    recommended &&
      say("advice", cut(recommended.threshold), percent(recommended.precision), range(recommended.precision_interval),
        percent(recommended.recall), range(recommended.recall_interval)),
    copies.rows && say("copies", number(copies.rows)),
    ...data.notes.map((note) => note[+state.chinese]),
  ];
  $("advice").textContent = advice.filter(Boolean).join("\n");
}

function showDial() {
  $("threshold").value = state.at;
  $("threshold-value").textContent = $("threshold").ariaValueText = cut(report.sweep[state.at].threshold);
  for (const [name, threshold] of [["current", report.threshold], ["recommended", report.recommended?.threshold]]) {
    const button = $(`to-${name}`);
    button.hidden = threshold === undefined;
    if (button.hidden) continue;
    button.textContent = say(name, cut(threshold));
    button.ariaPressed = state.at === atThreshold(threshold);
    button.onclick = () => update({ at: atThreshold(threshold) });
  }
}

function update(change) {
  Object.assign(state, change);
  const rows = outcomes();
  showWords();
  showDial();
  showFigures(rows);
  showCharts();
  showAgents(rows);
  showMatrix(rows);
  showErrors();
}

document.body.classList.toggle("unlabelled", !report.labelled);
for (const node of document.querySelectorAll("[data-labelled]")) node.hidden = !report.labelled;
$("threshold").max = report.sweep.length - 1;
$("threshold").oninput = () => update({ at: Number($("threshold").value) });
$("language").onclick = () => update({ chinese: !state.chinese });
$("pair").onclick = () => update({ pair: null });
$("search").oninput = showErrors;
update({});
