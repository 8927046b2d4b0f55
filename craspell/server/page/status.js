// The status line. It keeps labels, not strings, so that it can be translated again.

import { getElement } from "./dom.js";
import { getLanguage, translate } from "./localization.js";

let messages = [];

/** An error whose `label` and `parameters` are shown to the user. */
export class LabeledError extends Error {
  constructor(label, parameters) {
    super(label);
    Object.assign(this, { label, parameters });
  }
}

export function renderStatus() {
  const sentences = messages.map(([label, parameters]) => translate(label, parameters));
  getElement("status").textContent = sentences.join(getLanguage() === "zh" ? "" : " ");
}

/** Each message is [label, parameters]. `severity` is "", "warning" or "error". */
export function showMessages(newMessages, severity = "") {
  messages = newMessages;
  getElement("status").className = severity;
  renderStatus();
}

export const showStatus = (label, parameters) => showMessages([[label, parameters]]);
export const showError = (label, parameters) => showMessages([[label, parameters]], "error");

export function showFailure(error) {
  if (!(error instanceof LabeledError)) throw error;
  showError(error.label, error.parameters);
}
