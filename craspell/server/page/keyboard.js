// Keyboard shortcuts: with Ctrl or ⌘ anywhere on the page, and single keys in the list of cards.

import { cancelCheck, runCheck } from "./checking.js";
import * as actions from "./decisions.js";
import { getElement } from "./dom.js";
import { exportDraft } from "./exporting.js";
import { getActiveFinding, redo, state, undo } from "./store.js";

const MOVE_STEPS = {
  arrowdown: 1,
  j: 1,
  arrowup: -1,
  k: -1,
  pagedown: 10,
  pageup: -10,
  end: Infinity,
  home: -Infinity,
};
const CARD_ACTIONS = {
  a: actions.acceptFinding,
  x: actions.rejectFinding,
  delete: actions.rejectFinding,
  u: actions.reopenFinding,
  e: actions.rewriteFinding,
  p: actions.protectFinding,
  c: exportDraft,
};

function getPageAction(key, { shiftKey }) {
  if (key === "z") return shiftKey ? redo : undo;
  if (key === "y") return redo;
  if (key === "enter") return runCheck;
  if (key === "s" && state.draft.file) return exportDraft;
}

function getCardAction(key, { target }) {
  if (key in MOVE_STEPS) return () => actions.moveActiveFinding(MOVE_STEPS[key]);
  if (!getActiveFinding()) return;
  if (/^[1-9]$/.test(key)) return () => actions.acceptCandidate(key - 1);
  if (key === "enter" && !target.matches("button")) return actions.acceptFinding;
  return CARD_ACTIONS[key];
}

function getAction(event) {
  const key = event.key.toLowerCase();
  if (event.isComposing || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.ctrlKey || event.metaKey) return getPageAction(key, event);
  if (key === "escape") return cancelCheck;
  if (getElement("cards").contains(event.target)) return getCardAction(key, event);
}

export function initializeKeyboard() {
  document.addEventListener("keydown", (event) => {
    const action = getAction(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
  // Undo from a menu or a gesture. The textarea's own history does not include decisions.
  getElement("input").addEventListener("beforeinput", (event) => {
    const action = { historyUndo: undo, historyRedo: redo }[event.inputType];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
