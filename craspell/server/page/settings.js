// The settings form. A setting that the user has never changed has the server's value.

import { fetchServerSettings } from "./api.js";
import { getElement } from "./dom.js";
import { readPreference, writePreference } from "./preferences.js";

const THRESHOLDS = { low: 0.8, normal: undefined, high: 0.3 };

const form = getElement("settings");
const chosenValues = readPreference("settings") ?? {};

const getValueProperty = (control) => (control.type === "checkbox" ? "checked" : "value");

export function renderSettings(serverSettings = {}) {
  for (const control of form.elements) {
    const value = chosenValues[control.name] ?? serverSettings[control.name];
    if (value !== undefined) control[getValueProperty(control)] = value;
  }
}

export function getPipelineOptions() {
  const { sensitivity, source, punctuation } = chosenValues;
  return { threshold: THRESHOLDS[sensitivity], source, punctuation };
}

export function initializeSettings(onChange) {
  renderSettings();
  fetchServerSettings().then(renderSettings, () => {}); // a check reports the failure
  form.onchange = ({ target }) => {
    chosenValues[target.name] = target[getValueProperty(target)];
    writePreference("settings", chosenValues);
    onChange();
  };
}
