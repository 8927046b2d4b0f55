// The document panel: a textarea over the highlights for typed text, and the highlights alone for a file.

import { focusActiveCard } from "./cards.js";
import { getElement } from "./dom.js";
import { editText } from "./draft.js";
import { highlightActiveMark, renderHighlights } from "./highlights.js";
import { translate } from "./localization.js";
import { findChange, touches } from "./spans.js";
import { commitState, state, updateState } from "./store.js";

const TYPING_PAUSE_MS = 1000; // a longer pause starts a new undo step

const input = getElement("input");
let rendered = {};
let lastTyping = {};

function handleInput({ inputType = "", isComposing, timeStamp }) {
  if (input.value === state.draft.text) return;
  const draft = editText(state.draft, input.value, input.selectionEnd);
  const isTyping = /^(insertText|insertCompositionText|deleteContent)/.test(inputType);
  const isContinuous = (isComposing && lastTyping.isComposing) || timeStamp - lastTyping.timeStamp < TYPING_PAUSE_MS;
  const extendsUndoStep = isTyping && isContinuous && lastTyping.draft === state.draft;
  lastTyping = isTyping ? { draft, isComposing, timeStamp } : {};
  (extendsUndoStep ? updateState : commitState)({ draft });
}

function handleClick({ clientX, clientY }) {
  const { file, findings } = state.draft;
  const mark = document.elementsFromPoint(clientX, clientY).find((element) => element.matches("mark"));
  const caret = { start: input.selectionStart, end: input.selectionStart };
  const emptyFinding = file
    ? undefined
    : findings.find((finding) => finding.start === finding.end && touches(finding, caret));
  const activeId = mark ? Number(mark.dataset.id) : emptyFinding?.id;
  if (activeId === undefined) return;
  updateState({ activeId });
  if (file) focusActiveCard();
}

function renderText(draft) {
  const { text, file } = draft;
  renderHighlights(draft);
  const value = file ? "" : text;
  if (input.value !== value) {
    const { start, length } = findChange(input.value, value);
    input.value = value;
    input.setSelectionRange(start + length, start + length);
  }
  if (file !== rendered.draft?.file) getElement("scroller").scrollTop = 0;
}

export function renderEditor() {
  const { draft, activeId } = state;
  const { file, unreadParts } = draft;
  getElement("paper").classList.toggle("file", Boolean(file));
  getElement("highlights").ariaHidden = String(!file);
  input.hidden = getElement("copy").hidden = Boolean(file);
  getElement("file-bar").hidden = getElement("download").hidden = !file;
  getElement("track-changes-option").hidden = !file?.name.toLowerCase().endsWith(".docx");
  getElement("file-name").textContent = file?.name ?? "";
  getElement("unread-parts").hidden = !unreadParts.length;
  getElement("unread-parts").textContent = translate("unreadParts", { parts: unreadParts.join("\n") });
  Object.assign(input, { ariaLabel: translate("input"), placeholder: translate("placeholder") });

  const supplementaryCount = draft.text.match(/[\uD800-\uDBFF]/g)?.length ?? 0;
  const count = translate("characterCount", { count: draft.text.length - supplementaryCount });
  getElement("character-count").textContent = draft.checkState === "stale" ? `${count} · ${translate("stale")}` : count;

  if (draft !== rendered.draft) renderText(draft);
  const isTyped = document.activeElement === input && activeId === rendered.activeId;
  highlightActiveMark(activeId, !isTyped);
  rendered = { draft, activeId };
}

export function initializeEditor() {
  input.oninput = handleInput;
  getElement("paper").onclick = handleClick;
  // The highlights set the height, so the textarea overflows only until they are rendered again.
  input.onscroll = () => {
    getElement("scroller").scrollTop += input.scrollTop;
    input.scrollTop = 0;
  };
  input.disabled = false;
}
