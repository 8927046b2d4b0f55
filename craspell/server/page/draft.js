// A draft is the document under review. These functions return a new draft and never modify their argument.
//
// `text` always has the accepted fixes applied, so what is displayed is what is copied. Each finding is a span of
// `text`, with a `decision` (null, "accepted" or "rejected") and, if accepted, the chosen `candidate`.
// `checkState` is "unchecked", "current" or "stale". The text of a `file` changes only through decisions.

import { compareSpans, findChange, getDelta, mapSpans, overlaps, shiftSpan, touches } from "./spans.js";

const CONTEXT_LENGTH = 8;
const MAX_DETACHED_REJECTIONS = 2000;

export function createDraft(fields) {
  const defaults = { text: "", file: null, unreadParts: [], checkState: "unchecked" };
  return { ...defaults, findings: [], detachedRejections: [], nextId: 0, ...fields };
}

export const listFindings = (draft, decision) => draft.findings.filter((finding) => finding.decision === decision);

/** Return the first undecided finding at or after `offset`, or else the first in the document. */
export function findUndecided(draft, offset) {
  const undecided = listFindings(draft, null);
  return undecided.find((finding) => finding.start >= offset) ?? undecided[0];
}

export const markStale = (draft) => (draft.checkState === "current" ? { ...draft, checkState: "stale" } : draft);

function getContext(text, { start, end, original }) {
  const before = text.slice(Math.max(start - CONTEXT_LENGTH, 0), start);
  return { original, before, after: text.slice(end, end + CONTEXT_LENGTH) };
}

/** Apply a typed change. A rejection inside it is kept by its context, since the text may only have been moved. */
export function editText(draft, text, caret) {
  const change = findChange(draft.text, text, caret);
  const findings = [];
  const detached = [...draft.detachedRejections];
  for (const finding of draft.findings) {
    // Typing next to an undecided finding may already have fixed it.
    const isChanged = (finding.decision ? overlaps : touches)(finding, change);
    if (!isChanged) findings.push(shiftSpan(finding, finding.start >= change.end ? getDelta(change) : 0));
    else if (finding.decision === "rejected") detached.push(getContext(draft.text, finding));
  }
  return markStale({ ...draft, text, findings, detachedRejections: detached.slice(-MAX_DETACHED_REJECTIONS) });
}

/** `decisions` maps a finding's id to its new {decision, candidate}. */
export function applyDecisions(draft, decisions) {
  const pieces = [];
  let [offset, delta] = [0, 0];
  const findings = draft.findings.map((finding) => {
    if (!decisions.has(finding.id)) return shiftSpan(finding, delta);
    const { decision, candidate = null } = decisions.get(finding.id);
    const replacement = candidate?.text ?? finding.original;
    const start = finding.start + delta;
    pieces.push(draft.text.slice(offset, finding.start), replacement);
    offset = finding.end;
    delta += replacement.length - (finding.end - finding.start);
    return { ...finding, start, end: start + replacement.length, decision, candidate };
  });
  return { ...draft, text: pieces.join("") + draft.text.slice(offset), findings };
}

/** Drop the undecided findings inside an occurrence of one of `terms`. */
export function dropProtectedFindings(draft, terms) {
  const isInside = ({ start, end }, term) =>
    draft.text.slice(Math.max(start - term.length + 1, 0), end + term.length - 1).includes(term);
  const findings = draft.findings.filter(
    (finding) => finding.decision || !terms.some((term) => isInside(finding, term)),
  );
  return { ...draft, findings };
}

/** Return the accepted fixes as changes to the text that the file had. */
function listFileChanges(draft) {
  let delta = 0;
  return listFindings(draft, "accepted").map(({ start, end, original }) => {
    const change = { start: start - delta, end: start - delta + original.length, length: end - start };
    delta += getDelta(change);
    return change;
  });
}

/** Replace the undecided findings with the server's `results` for the file or for `checkedText`. Decisions stay. */
export function mergeResults(draft, results, checkedText) {
  const isStale = !draft.file && draft.text !== checkedText;
  const changes = isStale ? [findChange(checkedText, draft.text)] : draft.file ? listFileChanges(draft) : [];
  const changedSpan = isStale && { start: changes[0].start, end: changes[0].start + changes[0].length };
  const kept = draft.findings.filter((finding) => finding.decision || (isStale && overlaps(finding, changedSpan)));
  const keptAsChanges = kept.map(({ start, end }) => ({ start, end, length: end - start }));

  const detachedRejections = [...draft.detachedRejections];
  let { nextId } = draft;
  const added = mapSpans(mapSpans(results, changes), keptAsChanges).map((result) => {
    const { original, before, after } = getContext(draft.text, result);
    const index = detachedRejections.findIndex(
      (other) => other.original === original && (other.before === before || other.after === after),
    );
    if (index >= 0) detachedRejections.splice(index, 1);
    return { ...result, id: nextId++, decision: index >= 0 ? "rejected" : null, candidate: null };
  });
  const findings = [...kept, ...added].sort(compareSpans);
  return { ...draft, findings, detachedRejections, nextId, checkState: isStale ? "stale" : "current" };
}
