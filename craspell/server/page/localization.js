import { LABELS } from "./labels.js";
import { readPreference, writePreference } from "./preferences.js";

let language = readPreference("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export const getLanguage = () => language;

export function translate(label, parameters = {}) {
  const template = LABELS[label][language === "zh" ? 0 : 1];
  return template.replace(/\{(\w+)\}/g, (_, name) => parameters[name].toLocaleString(language));
}

export function translateStaticLabels() {
  document.documentElement.lang = language;
  for (const node of document.querySelectorAll("[data-label]")) node.textContent = translate(node.dataset.label);
}

export function toggleLanguage() {
  language = language === "zh" ? "en" : "zh";
  writePreference("language", language);
  translateStaticLabels();
}
