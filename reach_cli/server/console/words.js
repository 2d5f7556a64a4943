// English is written in place, and is the key to its translation.
import { chinese } from "./zh.js";

const SAVED = "reach-language";
const UNITS = [["day", 86400], ["hour", 3600], ["minute", 60]];

export let language = localStorage.getItem(SAVED) ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.setItem(SAVED, language);
}

export function t(english, values = {}) {
  const text = language === "zh" && Object.hasOwn(chinese, english) ? chinese[english] : english;
  return text.replace(/\{(\w+)\}/g, (mark, name) => values[name] ?? mark);
}

/** One of the API's names, such as a status, for people. */
export const term = (name) => t(name.replaceAll("_", " "));

const locale = () => (navigator.language.startsWith(language) ? navigator.language : language);
/** The API gives times as ISO text or as seconds. */
const dateOf = (time) => new Date(typeof time === "number" ? time * 1000 : time);

export const count = (number) => number.toLocaleString(locale());
export const percent = (share, digits = 0) => `${(share * 100).toFixed(digits)}%`;
export const date = (time, options) => dateOf(time).toLocaleString(locale(), options);
export const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
export const DAY = { month: "short", day: "numeric" };

export function duration(ms) {
  if (ms == null) return "–";
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${count(Math.round(ms / 100) / 10)} s`;
}

export function fromNow(time) {
  const seconds = (dateOf(time) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  const format = new Intl.RelativeTimeFormat(locale(), { numeric: unit ? "always" : "auto" });
  return unit ? format.format(Math.trunc(seconds / unit[1]), unit[0]) : format.format(0, "second");
}
