// The actions on the active finding.

import { getElement } from "./dom.js";
import { applyDecisions, findUndecided, listFindings } from "./draft.js";
import { translate } from "./localization.js";
import { commitState, getActiveFinding, state, updateState } from "./store.js";
import { openTermsDialog } from "./terms.js";

function decide(decision, candidate) {
  const { id } = getActiveFinding();
  const draft = applyDecisions(state.draft, new Map([[id, { decision, candidate }]]));
  const { start } = draft.findings.find((finding) => finding.id === id);
  const next = decision && findUndecided(draft, start);
  commitState({ draft, activeId: next ? next.id : id });
}

export function acceptCandidate(index) {
  const candidate = getActiveFinding().candidates[index];
  if (candidate) decide("accepted", candidate);
}

/** Accept the best candidate, unless the user has already chosen one. */
export function acceptFinding() {
  const { candidate, candidates } = getActiveFinding();
  if (candidate ?? candidates[0]) decide("accepted", candidate ?? candidates[0]);
}

export const rejectFinding = () => decide("rejected");
export const reopenFinding = () => decide(null);

export const listAcceptable = (draft) => listFindings(draft, null).filter((finding) => finding.candidates.length);

export function acceptRemaining() {
  const toEntry = ({ id, candidates }) => [id, { decision: "accepted", candidate: candidates[0] }];
  const draft = applyDecisions(state.draft, new Map(listAcceptable(state.draft).map(toEntry)));
  commitState({ draft, activeId: findUndecided(draft, 0)?.id ?? state.activeId });
}

export function moveActiveFinding(step) {
  const { findings } = state.draft;
  const index = findings.indexOf(getActiveFinding()) + step;
  updateState({ activeId: findings[Math.min(Math.max(index, 0), findings.length - 1)].id });
}

export const canProtect = (finding) => finding.kind !== "punctuation" && finding.decision !== "accepted";

export function protectFinding() {
  const finding = getActiveFinding();
  if (canProtect(finding)) openTermsDialog(finding.word);
}

/** In a file, a span with markup inside cannot be rewritten freely, and a span with no fix may be read-only. */
export const canRewrite = ({ original, edit, candidates, kind }) =>
  !state.draft.file || (original === edit.original && (candidates.length > 0 || kind === "punctuation"));

export function rewriteFinding() {
  const finding = getActiveFinding();
  if (!canRewrite(finding)) return;
  const [dialog, input] = [getElement("replacement-dialog"), getElement("replacement")];
  getElement("replacement-label").textContent = translate(finding.original ? "replacePrompt" : "insertPrompt", finding);
  input.value = finding.candidate?.text ?? finding.original;
  getElement("cancel-replacement").onclick = () => dialog.close();
  getElement("replacement-form").onsubmit = (event) => {
    event.preventDefault();
    dialog.close();
    const text = input.value.toWellFormed();
    // A check that finished while the dialog was open has replaced the undecided findings.
    const current = state.draft.findings.find(({ start, end }) => start === finding.start && end === finding.end);
    if (!current) return;
    updateState({ activeId: current.id });
    decide("accepted", { text, replacement: text });
  };
  dialog.showModal();
  input.select();
}
