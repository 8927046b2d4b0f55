"""Property tests of the page's draft functions, which run in the browser."""

from hypothesis import given, settings
from hypothesis import strategies as st

# Applies `steps` to a draft whose server always returns `results` for the original `text`.
_APPLY_STEPS = """async ({text, results, steps}) => {
    const {applyDecisions, createDraft, mergeResults} = await import("./page/draft.js");
    let draft = mergeResults(createDraft({text, file: {}}), results, text);
    for (const [index, decision, checksAgain] of steps) {
        const {id, candidates} = draft.findings.find((finding) => finding.index === index % results.length);
        const candidate = decision === "accepted" ? candidates[0] : null;
        draft = applyDecisions(draft, new Map([[id, {decision, candidate}]]));
        if (checksAgain) draft = mergeResults(draft, results, draft.text);
    }
    return [draft.text, draft.findings.map(({start, end, decision}) => [draft.text.slice(start, end), decision])];
}"""
_FRAGMENTS = st.text("天气\n", max_size=2)
_SEGMENTS = st.tuples(_FRAGMENTS, _FRAGMENTS, _FRAGMENTS).filter(lambda segment: segment[1] != segment[2])
_STEPS = st.tuples(st.integers(0, 5), st.sampled_from(["accepted", "accepted", "rejected", None]), st.booleans())


def test_decisions_and_repeated_checks_give_the_expected_file_text(page, url):
    page.goto(url)

    @settings(max_examples=100)
    @given(st.lists(_SEGMENTS, min_size=1, max_size=5), st.lists(_STEPS, max_size=8))
    def check_steps(segments, steps):
        decisions = {index % len(segments): decision for index, decision, _ in steps}
        text, results, expected_text, expected_findings = "", [], "", []
        for index, (unchanged, original, replacement) in enumerate(segments):
            if not unchanged and index and not all((original, replacement)) and not all(segments[index - 1][1:]):
                unchanged = "好"  # two empty spans at one offset count as the same finding
            start = len(text + unchanged)
            text += unchanged + original
            result = {"index": index, "start": start, "end": len(text), "original": original}
            results.append({**result, "candidates": [{"text": replacement}]})
            current = replacement if decisions.get(index) == "accepted" else original
            expected_text += unchanged + current
            expected_findings.append([current, decisions.get(index)])
        actual = page.evaluate(
            _APPLY_STEPS, {"text": text, "results": results, "steps": [list(step) for step in steps]}
        )
        assert actual == [expected_text, expected_findings]

    check_steps()
