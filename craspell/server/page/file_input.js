// Opens a file from the file chooser or by drag and drop.

import { fetchServerSettings } from "./api.js";
import { runCheck } from "./checking.js";
import { getElement } from "./dom.js";
import { createDraft } from "./draft.js";
import { showError } from "./status.js";
import { commitState } from "./store.js";

function openFiles(files) {
  if (files.length > 1) showError("oneFile");
  else if (files.length) runCheck({ newFile: files[0] });
}

export function initializeFileInput() {
  const input = getElement("file");
  fetchServerSettings().then(
    ({ fileSuffixes }) => (input.accept = fileSuffixes.join()),
    () => {},
  );
  getElement("open-file").onclick = () => input.click();
  input.onchange = () => {
    openFiles([...input.files]);
    input.value = ""; // so that choosing the same file again is a change
  };
  getElement("close-file").onclick = () => {
    commitState({ draft: createDraft(), activeId: null });
    getElement("input").focus();
  };

  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      document.body.classList.toggle("dragging", type === "dragover");
      if (type === "drop") openFiles(event.dataTransfer.files);
    });
  }
}
