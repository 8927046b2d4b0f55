// The protected terms, and their dialog.

import { createElement, getElement, saveFile } from "./dom.js";
import { dropProtectedFindings, findUndecided, markStale } from "./draft.js";
import { translate } from "./localization.js";
import { readPreference, writePreference } from "./preferences.js";
import { showStatus } from "./status.js";
import { commitState, getActiveFinding, state } from "./store.js";

const dialog = getElement("terms-dialog");
const input = getElement("term");
let closesAfterAdding = false;

export const listTerms = () => readPreference("terms") ?? [];

function setProtected(term, isProtected) {
  const others = listTerms().filter((other) => other !== term);
  writePreference("terms", isProtected ? [...others, term] : others);
  renderTerms();
}

function commitTerm(term, isProtected) {
  const wasProtected = listTerms().includes(term);
  const effect = { redo: () => setProtected(term, isProtected), undo: () => setProtected(term, wasProtected) };
  effect.redo();
  const draft = isProtected ? dropProtectedFindings(state.draft, [term]) : markStale(state.draft);
  const active = findUndecided(draft, getActiveFinding()?.start ?? 0) ?? draft.findings.at(-1);
  commitState({ draft, activeId: active?.id ?? null }, effect);
}

function renderTerms() {
  const items = listTerms().map((term) => {
    const onclick = () => {
      commitTerm(term, false);
      input.focus();
    };
    const button = createElement(
      "button",
      { className: "quiet", ariaLabel: translate("removeTerm", { term }), onclick },
      "×",
    );
    return createElement("li", {}, term, button);
  });
  getElement("terms").replaceChildren(...items);
  getElement("export-terms").disabled = !items.length;
}

/** With `suggestedTerm`, the dialog closes once a term is added. */
export function openTermsDialog(suggestedTerm = "") {
  closesAfterAdding = Boolean(suggestedTerm);
  renderTerms();
  input.value = suggestedTerm;
  dialog.showModal();
  input.select();
}

export function initializeTerms() {
  getElement("open-terms").onclick = () => openTermsDialog();
  getElement("export-terms").onclick = () => saveFile(new Blob([`${listTerms().join("\n")}\n`]), "protect.txt");
  getElement("term-form").onsubmit = (event) => {
    event.preventDefault();
    const term = input.value.trim().toWellFormed();
    if (!term) return;
    if (closesAfterAdding) dialog.close(); // first, so that the list of cards has the focus when it is rendered
    commitTerm(term, true);
    showStatus("termAdded", { term });
    input.value = "";
  };
}
