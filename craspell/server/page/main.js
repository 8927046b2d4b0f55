import { initializeAutosave } from "./autosave.js";
import { focusActiveCard, renderCards } from "./cards.js";
import { initializeChecking, isChecking, runCheck } from "./checking.js";
import { acceptRemaining } from "./decisions.js";
import { getElement } from "./dom.js";
import { markStale } from "./draft.js";
import { initializeEditor, renderEditor } from "./editor.js";
import { exportDraft } from "./exporting.js";
import { initializeFileInput } from "./file_input.js";
import { initializeKeyboard } from "./keyboard.js";
import { toggleLanguage, translateStaticLabels } from "./localization.js";
import { initializeSettings } from "./settings.js";
import { renderStatus, showMessages } from "./status.js";
import { canRedo, canUndo, redo, state, subscribe, undo, updateState } from "./store.js";
import { initializeTerms } from "./terms.js";

let renderedDraft;

function renderPage() {
  // A message such as "Copied." describes one version of the draft.
  if (state.draft !== renderedDraft && !isChecking()) showMessages([]);
  renderedDraft = state.draft;
  renderEditor();
  renderCards();
  renderStatus();
  getElement("undo").disabled = !canUndo();
  getElement("redo").disabled = !canRedo();
}

function handleSettingsChange() {
  const wasChecked = state.draft.checkState !== "unchecked" || isChecking();
  updateState({ draft: markStale(state.draft) });
  if (wasChecked && state.draft.text.trim()) runCheck({ movesFocus: false });
}

translateStaticLabels();
subscribe(renderPage);
await initializeAutosave();
initializeSettings(handleSettingsChange);
initializeChecking();
initializeFileInput();
initializeTerms();
initializeKeyboard();
initializeEditor();

getElement("undo").onclick = undo;
getElement("redo").onclick = redo;
getElement("copy").onclick = getElement("download").onclick = exportDraft;
getElement("accept-remaining").onclick = () => {
  acceptRemaining();
  focusActiveCard(); // the button is now disabled
};
getElement("language").onclick = () => {
  toggleLanguage();
  renderPage();
};

if (state.draft.findings.length) focusActiveCard();
else getElement("input").focus();
