// The list of findings. Only the active card has buttons, and only it is in the tab order.

import * as actions from "./decisions.js";
import { createElement, getElement, scrollWithin, updateChildren } from "./dom.js";
import { listFindings } from "./draft.js";
import { getLanguage, translate } from "./localization.js";
import { state, updateState } from "./store.js";

const CONTEXT_LENGTH = 5;

const list = getElement("cards");
let cardsById = new Map(); // {element, signature}
let scrolledId = null;

export const focusActiveCard = () => cardsById.get(state.activeId)?.element.focus({ preventScroll: true });

const formatScore = (score) => `${Math.min(Math.round(100 * score), score < 1 ? 99 : 100)}%`;

/** Return the text before and after `finding` on its line, in whole code points. */
function getContext(text, { start, end }) {
  const before = text
    .slice(Math.max(start - 2 * CONTEXT_LENGTH, 0), start)
    .split(/[\r\n]/)
    .at(-1);
  const [after] = text.slice(end, end + 2 * CONTEXT_LENGTH).split(/[\r\n]/);
  return [[...before].slice(-CONTEXT_LENGTH).join(""), [...after].slice(0, CONTEXT_LENGTH).join("")];
}

function createButton(content, key, action, properties) {
  const onclick = () => {
    focusActiveCard(); // this button is about to be removed
    action();
  };
  return createElement("button", { onclick, title: key, ariaKeyShortcuts: key, ...properties }, ...content);
}

function createActionRows(finding) {
  const createAction = (label, ...rest) => createButton([translate(label)], ...rest);
  const { decision, candidates } = finding;
  const actionButtons = [
    decision !== "accepted" &&
      candidates.length &&
      createAction("accept", "Enter", actions.acceptFinding, { className: "primary" }),
    decision ? createAction("reopen", "U", actions.reopenFinding) : createAction("reject", "X", actions.rejectFinding),
    actions.canRewrite(finding) && createAction("rewrite", "E", actions.rewriteFinding, { className: "quiet" }),
    actions.canProtect(finding) && createAction("protect", "P", actions.protectFinding, { className: "quiet" }),
  ];
  const candidateButtons = candidates.map(({ text, replacement, score }, index) => {
    const content = [
      createElement("span", { lang: "zh" }, replacement),
      createElement("small", {}, formatScore(score)),
    ];
    const ariaPressed = String(text === finding.candidate?.text);
    const key = String(index + 1);
    return createButton(
      [...content, createElement("kbd", { ariaHidden: "true" }, key)],
      key,
      () => actions.acceptCandidate(index),
      { ariaPressed },
    );
  });
  const rows = [...(candidates.length > 1 ? [candidateButtons] : []), actionButtons.filter(Boolean)];
  return rows.map((buttons) => createElement("div", { className: "row" }, ...buttons));
}

function createCardContent(finding, [before, after], isActive) {
  const { decision, original, kind, message } = finding;
  const candidate = decision === "rejected" ? null : (finding.candidate ?? finding.candidates[0]);
  const change = candidate
    ? [createElement("del", {}, original), createElement("ins", {}, candidate.text)]
    : [createElement("u", {}, original)];
  const score = candidate && kind !== "punctuation" && !decision ? ` ${formatScore(candidate.score)}` : "";
  const headline = createElement(
    "div",
    { className: "headline" },
    createElement("span", { className: "context", lang: "zh" }, before, ...change, after),
    createElement("small", {}, translate(decision ?? kind) + score),
  );
  const showsMessage = message && (isActive || (!candidate && !decision));
  const messages = showsMessage ? [createElement("p", { className: "message" }, message)] : [];
  return [headline, ...messages, ...(isActive ? createActionRows(finding) : [])];
}

function updateCard(finding) {
  const card = cardsById.get(finding.id) ?? { element: createElement("li", {}) };
  const [context, isActive] = [getContext(state.draft.text, finding), finding.id === state.activeId];
  const { decision, candidate, candidates, kind, original } = finding;
  const signature = JSON.stringify([context, isActive, getLanguage(), decision, candidate, candidates, kind, original]);
  if (card.signature !== signature) {
    card.signature = signature;
    Object.assign(card.element, {
      className: decision ?? kind,
      tabIndex: isActive ? 0 : -1,
      ariaCurrent: isActive || null,
    });
    card.element.onclick = isActive ? null : () => updateState({ activeId: finding.id });
    card.element.replaceChildren(...createCardContent(finding, context, isActive));
  }
  return card;
}

function renderSummary(draft) {
  const [count, accepted, rejected] = [null, "accepted", "rejected"].map(
    (decision) => listFindings(draft, decision).length,
  );
  const title = count ? "undecidedCount" : accepted + rejected ? "allDecided" : "suggestions";
  const details =
    accepted + rejected ? [createElement("small", {}, translate("decisionCounts", { accepted, rejected }))] : [];
  getElement("summary").replaceChildren(translate(title, { count }), ...details);
  getElement("accept-remaining").disabled = !actions.listAcceptable(draft).length;
  const isEmpty = !draft.findings.length;
  list.hidden = getElement("shortcuts").hidden = isEmpty;
  getElement("review-hint").hidden = !isEmpty;
  getElement("review-hint").textContent = translate(draft.checkState === "current" ? "clean" : "uncheckedHint");
  getElement("export-shortcut").textContent = translate(draft.file ? "download" : "copy");
}

export function renderCards() {
  const hadFocus = list.contains(document.activeElement);
  const { draft } = state;
  cardsById = new Map(draft.findings.map((finding) => [finding.id, updateCard(finding)]));
  updateChildren(
    list,
    [...cardsById.values()].map((card) => card.element),
  );
  renderSummary(draft);
  list.tabIndex = state.activeId === null ? 0 : -1;
  if (state.activeId !== null && state.activeId !== scrolledId)
    scrollWithin(list, cardsById.get(state.activeId).element);
  scrolledId = state.activeId;
  if (hadFocus) focusActiveCard();
}
