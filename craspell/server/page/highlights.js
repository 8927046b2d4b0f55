// Renders the draft's text with a mark for each finding. Unchanged lines are reused, so typing stays fast.

import { createElement, getElement, scrollWithin, updateChildren } from "./dom.js";

const container = getElement("highlights");
let linesBySignature = new Map();

/** Yield each line as a list of strings and [text, id, className] marks. A finding may span several lines. */
function* splitLines({ text, findings }) {
  let firstIndex = 0;
  for (const match of text.matchAll(/([^\r\n]*)(\r\n|\r|\n|$)/g)) {
    const [lineStart, lineEnd] = [match.index, match.index + match[1].length];
    const pieces = [];
    let offset = lineStart;
    while (findings[firstIndex]?.end < lineStart) firstIndex++;
    for (let index = firstIndex; findings[index]?.start <= lineEnd; index++) {
      const finding = findings[index];
      const [start, end] = [Math.max(finding.start, lineStart), Math.min(finding.end, lineEnd)];
      pieces.push(text.slice(offset, start), [text.slice(start, end), finding.id, finding.decision ?? finding.kind]);
      offset = end;
    }
    yield [...pieces, text.slice(offset, lineEnd)];
    if (!match[2]) return;
  }
}

function createLine(pieces) {
  const line = createElement("div", {});
  for (const piece of pieces) {
    if (typeof piece === "string") {
      line.append(piece);
    } else {
      const [text, id, className] = piece;
      line.appendChild(createElement("mark", { className, textContent: text })).dataset.id = id;
    }
  }
  return line;
}

export function renderHighlights(draft) {
  const reusable = linesBySignature;
  linesBySignature = new Map();
  const lines = [...splitLines(draft)].map((pieces) => {
    const signature = JSON.stringify(pieces);
    const line = reusable.get(signature)?.pop() ?? createLine(pieces);
    if (!linesBySignature.has(signature)) linesBySignature.set(signature, []);
    linesBySignature.get(signature).push(line);
    return line;
  });
  for (const equalLines of linesBySignature.values()) equalLines.reverse(); // `pop` then returns them in order
  updateChildren(container, lines);
}

export function highlightActiveMark(id, scrolls) {
  for (const mark of container.querySelectorAll(".active")) mark.classList.remove("active");
  const marks = container.querySelectorAll(`mark[data-id="${id}"]`);
  for (const mark of marks) mark.classList.add("active");
  if (scrolls && marks.length) scrollWithin(getElement("scroller"), marks[0]);
}
