// Arithmetic on spans {start, end} of UTF-16 offsets. A change is a span with the `length` of its new text.

export const shiftSpan = (span, delta) =>
  delta ? { ...span, start: span.start + delta, end: span.end + delta } : span;

export const getDelta = (change) => change.length - (change.end - change.start);

export const compareSpans = (a, b) => a.start - b.start || a.end - b.end;

export const overlaps = (a, b) => (a.start < b.end && b.start < a.end) || compareSpans(a, b) === 0;

export const touches = (a, b) => a.start <= b.end && b.start <= a.end;

/** Return the smallest change from `before` to `after`. The `caret` in `after` resolves repeated characters. */
export function findChange(before, after, caret = 0) {
  const maxSuffix = Math.min(before.length, after.length - caret);
  let suffix = 0;
  while (suffix < maxSuffix && before[before.length - 1 - suffix] === after[after.length - 1 - suffix]) suffix++;
  const maxPrefix = Math.min(before.length, after.length) - suffix;
  let start = 0;
  while (start < maxPrefix && before[start] === after[start]) start++;
  return { start, end: before.length - suffix, length: after.length - suffix - start };
}

/** Map the sorted `spans` through the sorted, disjoint `changes`, and drop the spans that a change overlaps. */
export function mapSpans(spans, changes) {
  let [index, delta] = [0, 0];
  return spans.flatMap((span) => {
    while (index < changes.length && changes[index].end <= span.start && !overlaps(changes[index], span)) {
      delta += getDelta(changes[index++]);
    }
    const isChanged = changes.slice(index, index + 2).some((change) => overlaps(change, span));
    return isChanged ? [] : [shiftSpan(span, delta)];
  });
}
