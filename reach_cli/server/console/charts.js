// Turns over time, as stacked columns.
import { h } from "./dom.js";
import { CLOCK, DAY, count, date, t } from "./words.js";

const TICKS = 6;

export const outcomes = () => ({
  answered: t("Answered"),
  people: t("With a person, or waiting"),
  refused: t("Refused"),
  failed: t("Failed"),
});

export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
export const total = (period) => sum(Object.values(period));

/** The least of 2, 4, 6, 8, 10, 20, … that holds `most`, so that half of it is whole too. */
function roundUp(most) {
  const unit = 2 * 10 ** Math.max(Math.floor(Math.log10(most / 2)), 0);
  return Math.max(Math.ceil(most / unit), 1) * unit;
}

function columns(periods, top, titleOf = () => null) {
  const piece = (period) => (name) => period[name] > 0 && h(`i.${name}`, { style: { height: `${(period[name] / top) * 100}%` } });
  return periods.map((period, index) => h("div", { title: titleOf(period, index) }, Object.keys(outcomes()).map(piece(period))));
}

export const sparkline = (periods) => h("div.columns.spark", { "aria-hidden": "true" }, columns(periods, Math.max(1, ...periods.map(total))));

export function chart(periods, since, step) {
  const names = Object.entries(outcomes());
  const top = roundUp(Math.max(...periods.map(total)));
  const busiest = periods.findIndex((period) => total(period) === Math.max(...periods.map(total)));
  const titleOf = (period, index) =>
    [date(since + index * step, { ...DAY, ...CLOCK }), ...names.map(([name, label]) => `${label}: ${count(period[name])}`)].join("\n");
  const spansDays = step * periods.length > 86400;
  const every = spansDays ? 86400 / step : Math.ceil(periods.length / TICKS);
  const tick = (_, index) => h("span", index % every === 0 && date(since + index * step, spansDays ? DAY : CLOCK));
  return [
    h("div.chart", { role: "img", "aria-label": `${t("Busiest:")} ${titleOf(periods[busiest], busiest)}` },
      h("div.scale", [top, top / 2, 0].map((mark) => h("span", count(mark)))),
      h("div.columns", columns(periods, top, titleOf)),
      h("div.ticks", periods.map(tick))),
    h("div.legend", names.map(([name, label]) => h("span", h(`i.${name}`), label))),
  ];
}
