"""Prompts the user for each edit."""

import io
import sys
import unicodedata

from craspell.proofreading.diagnostics import Diagnostic, format_diagnostic, has_fix
from craspell.proofreading.documents import Source
from craspell.terminal import replace_control_characters
from modeling_craspell.schema import Edit

_ANSWERS = ("y", "yes", "n", "no", "a", "all", "q", "quit")


class Review:
    def __init__(self) -> None:
        self.has_quit = False
        self.is_interrupted = False
        if isinstance(sys.stdin, io.TextIOWrapper):
            sys.stdin.reconfigure(errors="replace")  # an undecodable answer repeats the prompt

    def select_edits(self, source: Source, diagnostics: list[Diagnostic]) -> list[Edit]:
        """Return the accepted edits. `q`, Ctrl-C and the end of the input keep those that were already accepted."""
        accepted_edits: list[Edit] = []
        try:
            for index, diagnostic in enumerate(diagnostics):
                edit = diagnostic["edit"]
                print(format_diagnostic(diagnostic, source.name, source.file_type), file=sys.stderr)
                alternatives = {str(number): item["replacement"] for number, item in enumerate(edit["alternatives"], 1)}
                answer = _read_answer(alternatives) if has_fix(edit) else "y"
                if answer in alternatives:
                    accepted_edits.append(edit | {"replacement": alternatives[answer]})
                elif answer.startswith("y"):
                    accepted_edits.append(edit)
                elif answer.startswith("a"):
                    return accepted_edits + [remaining["edit"] for remaining in diagnostics[index:]]
                elif answer.startswith("q"):
                    self.has_quit = True
                    break
        except KeyboardInterrupt:
            self.has_quit = self.is_interrupted = True
            print(file=sys.stderr)
        return accepted_edits


def _read_answer(alternatives: dict[str, str]) -> str:
    choices = replace_control_characters("".join(f"[{number}] {text}, " for number, text in alternatives.items()))
    while True:
        print(f"[y]es, [n]o, {choices}[a]ll in this file, [q]uit: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline() if sys.stdin else ""
        # A Chinese input method may type full-width letters.
        answer = unicodedata.normalize("NFKC", line).strip().lower() if line else "q"
        if answer in _ANSWERS or answer in alternatives:
            return answer
