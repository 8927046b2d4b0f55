// Copy, for typed text, and Download, for a file. Both report what is still undecided or unchecked.

import { requestWrite } from "./api.js";
import { getElement, saveFile } from "./dom.js";
import { listFindings } from "./draft.js";
import { compareSpans } from "./spans.js";
import { showError, showFailure, showMessages, showStatus } from "./status.js";
import { state } from "./store.js";

let isDownloading = false;

function showOutcome(draft, message, severity = "") {
  const count = listFindings(draft, null).length;
  const warnings = count ? [["undecidedWarning", { count }]] : [];
  if (draft.checkState !== "current") warnings.push([draft.checkState]);
  showMessages([message, ...warnings], warnings.length ? "warning" : severity);
}

async function copyText(draft) {
  if (!draft.text) return showError("empty");
  try {
    await navigator.clipboard.writeText(draft.text);
    showOutcome(draft, ["copied"]);
  } catch {
    // The user can deny the permission, and a page served over HTTP from another machine has no clipboard.
    getElement("input").focus();
    getElement("input").select();
    showOutcome(draft, ["clipboardRefused"], "warning");
  }
}

async function downloadFile(draft) {
  if (isDownloading) return;
  const { file } = draft;
  const edits = listFindings(draft, "accepted")
    .map(({ edit, candidate }) => ({ ...edit, replacement: candidate.replacement }))
    .sort(compareSpans);
  const name = file.name.replace(/\.[^.]+$/, ".craspell$&");
  isDownloading = true;
  showStatus("downloading");
  try {
    saveFile(await requestWrite({ file, edits, track_changes: getElement("track-changes").checked }), name);
    showOutcome(draft, ["downloaded", { name }]);
  } catch (error) {
    showFailure(error);
  } finally {
    isDownloading = false;
  }
}

export const exportDraft = () => (state.draft.file ? downloadFile : copyText)(state.draft);
