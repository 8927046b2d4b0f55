// The current draft, the active finding and the undo history.

import { createDraft, findUndecided } from "./draft.js";

const MAX_UNDO_STEPS = 500;
const MAX_UNDO_CHARACTERS = 50_000_000;

const listeners = [];
const undoStack = [];
const redoStack = [];

export const state = { draft: createDraft(), activeId: null };

export const subscribe = (listener) => listeners.push(listener);
export const canUndo = () => undoStack.length > 0;
export const canRedo = () => redoStack.length > 0;
export const getActiveFinding = () => state.draft.findings.find((finding) => finding.id === state.activeId);

/** Change `state` without an undo step, and notify the listeners. */
export function updateState(changes) {
  Object.assign(state, changes);
  if (!getActiveFinding()) state.activeId = null;
  for (const listener of listeners) listener();
}

/** Change `state` as one undo step. `effect` has `undo` and `redo` functions for a change outside `state`. */
export function commitState(changes, effect) {
  undoStack.push({ ...state, effect });
  redoStack.length = 0;
  const maxSteps = Math.min(MAX_UNDO_STEPS, Math.ceil(MAX_UNDO_CHARACTERS / (state.draft.text.length + 1)));
  undoStack.splice(0, undoStack.length - maxSteps);
  updateState(changes);
}

function restoreState(fromStack, toStack, direction) {
  if (!fromStack.length) return;
  const { effect, ...restored } = fromStack.pop();
  toStack.push({ ...state, effect });
  effect?.[direction]();
  updateState(restored);
}

export const undo = () => restoreState(undoStack, redoStack, "undo");
export const redo = () => restoreState(redoStack, undoStack, "redo");

export function resetState(draft) {
  undoStack.length = redoStack.length = 0;
  updateState({ draft, activeId: (findUndecided(draft, 0) ?? draft.findings[0])?.id ?? null });
}
