// Restores the saved draft, saves each change, and erases everything on request.

import { cancelCheck } from "./checking.js";
import { getElement } from "./dom.js";
import { createDraft } from "./draft.js";
import { eraseDrafts, loadDraft, saveDraft } from "./draft_storage.js";
import { translate, translateStaticLabels } from "./localization.js";
import { showError, showStatus } from "./status.js";
import { resetState, state, subscribe } from "./store.js";

let savedDraft;
let pendingSave = null;

function showStorageState(hasFailed) {
  const note = getElement("storage-note");
  if (note.classList.contains("error") === hasFailed) return;
  note.classList.toggle("error", hasFailed);
  note.dataset.label = hasFailed ? "storageFailed" : "storageNote";
  translateStaticLabels();
}

/** Changes made during a write are combined into the next write. */
function saveChanges() {
  if (pendingSave || savedDraft === state.draft) return;
  savedDraft = state.draft;
  pendingSave = saveDraft(savedDraft)
    .then(
      () => showStorageState(false),
      () => showStorageState(true),
    )
    .then(() => {
      pendingSave = null;
      saveChanges();
    });
}

async function eraseSavedText() {
  if (!confirm(translate("erasePrompt"))) return;
  cancelCheck();
  savedDraft = createDraft();
  resetState(savedDraft);
  await pendingSave;
  await eraseDrafts().then(
    () => showStatus("erased"),
    () => showError("eraseFailed"),
  );
}

export async function initializeAutosave() {
  savedDraft = createDraft(await loadDraft().catch(() => showStorageState(true)));
  resetState(savedDraft);
  subscribe(saveChanges);
  addEventListener("beforeunload", (event) => {
    if (pendingSave) event.preventDefault(); // the browser aborts an unfinished write
  });
  getElement("erase").onclick = eraseSavedText;
}
