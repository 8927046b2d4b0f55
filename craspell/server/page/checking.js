// Runs one check at a time, of the draft or of a newly opened file, with progress and cancellation.

import { createSizeError, fetchServerSettings, requestCheck } from "./api.js";
import { focusActiveCard } from "./cards.js";
import { getElement } from "./dom.js";
import { createDraft, dropProtectedFindings, findUndecided, listFindings, mergeResults } from "./draft.js";
import { getPipelineOptions, renderSettings } from "./settings.js";
import { LabeledError, showError, showFailure, showMessages, showStatus } from "./status.js";
import { commitState, getActiveFinding, state, subscribe } from "./store.js";
import { listTerms } from "./terms.js";

let running = null; // {controller, file}, where `file` is that of the draft that the results belong to

export const isChecking = () => running !== null;

function setRunning(check) {
  running = check;
  const hadFocus = document.activeElement === getElement("cancel");
  getElement("progress").removeAttribute("value");
  getElement("progress").hidden = getElement("cancel").hidden = !check;
  if (hadFocus && !check) getElement("check").focus();
}

export function cancelCheck() {
  if (!running) return;
  running.controller.abort();
  setRunning(null);
  showStatus("cancelled");
}

/** Return {name, content}, with the content in Base64. It is a copy, so later changes on disk cannot affect it. */
async function readFile(file, serverSettings) {
  const { fileSuffixes, maxFileBytes } = serverSettings;
  if (!fileSuffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix))) {
    throw new LabeledError("unsupportedFile", { name: file.name, suffixes: fileSuffixes.join(", ") });
  }
  if (file.size > maxFileBytes) throw createSizeError(serverSettings);
  const dataUrl = await new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new LabeledError("unreadableFile", { detail: reader.error.message }));
    reader.readAsDataURL(file);
  });
  return { name: file.name, content: dataUrl.split(";base64,")[1] ?? "" };
}

function showResults(results, checkedText, protect, movesFocus) {
  const newTerms = listTerms().filter((term) => !protect.includes(term));
  const draft = dropProtectedFindings(mergeResults(state.draft, results, checkedText), newTerms);
  const undecided = listFindings(draft, null);
  const active = findUndecided(draft, getActiveFinding()?.start ?? 0) ?? draft.findings[0];
  commitState({ draft, activeId: active?.id ?? null });
  if (draft.checkState === "stale") return showMessages([["stale"]], "warning");
  if (!undecided.length) return showStatus(draft.findings.length ? "nothingNew" : "clean");
  showStatus("found", { count: undecided.length });
  if (movesFocus) focusActiveCard();
}

/** Check `newFile` if given, and else the draft. The draft is replaced only once the server has read `newFile`. */
export async function runCheck({ newFile, movesFocus = true } = {}) {
  cancelCheck();
  if (!newFile && !state.draft.text.trim()) return showError("empty");
  const check = { controller: new AbortController(), file: state.draft.file };
  const { signal } = check.controller;
  setRunning(check);
  showStatus("checking");
  try {
    const serverSettings = await fetchServerSettings(signal);
    renderSettings(serverSettings);
    const file = newFile ? await readFile(newFile, serverSettings) : state.draft.file;
    const [{ text }, protect] = [state.draft, listTerms()];
    const body = { ...getPipelineOptions(), protect, ...(file ? { file } : { text: text.toWellFormed() }) };
    const results = await requestCheck(body, signal, (event) => {
      if (newFile && "text" in event) {
        check.file = file;
        const draft = createDraft({ file, text: event.text, unreadParts: event.unreadParts });
        commitState({ draft, activeId: null });
      } else if (event.progress) {
        getElement("progress").value = event.progress;
      }
    });
    setRunning(null);
    if (state.draft.text.trim()) showResults(results, text, protect, movesFocus);
    else showError("empty");
  } catch (error) {
    if (signal.aborted) return;
    setRunning(null);
    showFailure(error);
  }
}

export function initializeChecking() {
  getElement("check").onclick = () => runCheck();
  getElement("cancel").onclick = cancelCheck;
  subscribe(() => {
    if (running && running.file !== state.draft.file) cancelCheck();
  });
}
