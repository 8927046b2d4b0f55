"""Which files `check` and `correct` read, and how they count the others."""

import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from craspell.cli import main
from tests.craspell.commands.helpers import get_reported_paths, is_fixed, write_file

pytestmark = pytest.mark.usefixtures("project_directory")

CODE = '# 今天天汽很好\nopen("今天天汽很好.txt")\n'
TREE = ["a.md", "b.txt", "docs/a.md", "docs/b.txt", "docs/sub/a.md", "docs/sub/docs/b.txt", "sub/docs/a.md"]


def get_excluded_paths(capsys, *arguments):
    for name in TREE:
        write_file(name)
    return sorted(set(TREE) - set(get_reported_paths(capsys, ".", *arguments)))


def test_directory_walk_reads_only_types_with_a_reader_and_counts_the_rest(capsys):
    skipped_names = ["d/.git/c.txt", "d/t.csv", "d/node_modules/x/README.md", "d/package.json", "d/NOTES", "d/.a.md"]
    for name in ("d/a.txt", "d/sub/b.md", "target.txt", "d/~$a.docx", *skipped_names):
        write_file(name)
    write_file("d/main.py", CODE), Path("d/link.txt").symlink_to("../target.txt"), os.mkfifo("d/pipe.txt")
    assert get_reported_paths(capsys, "d", "d/a.txt") == ["d/a.txt", "d/sub/b.md"]
    assert main(["correct", "d"]) == 2
    assert main(["correct", "--write", "d"]) == 0
    assert capsys.readouterr().err.splitlines()[-1] == (
        "craspell: 2 files read, 8 skipped (hidden: 2, no --column: 1, no reader: 2, not a regular file: 2, "
        "source code: 1); 2 directories skipped"
    )
    assert is_fixed("d/a.txt") and not any(map(is_fixed, [*skipped_names, "d/main.py", "target.txt"]))


def test_named_file_with_an_unknown_suffix_is_text(capsys):
    assert get_reported_paths(capsys, str(write_file("NOTES"))) == ["NOTES"]


def test_named_source_code_requires_a_flag(capsys):
    path = write_file("main.py", script := f"#!/usr/bin/env python\n{CODE}")
    assert main(["correct", "--write", "main.py"]) == 2
    assert "--comments" in capsys.readouterr().err and path.read_text("utf-8") == script
    assert len(get_reported_paths(capsys, "main.py", "--comments")) == 1
    assert len(get_reported_paths(capsys, "main.py", "--type", "text")) == 2


@pytest.mark.parametrize("flags", [["--comments"], ["--type", "code"], ["--comments", "--type", "text"], []])
def test_only_comments_of_source_code_are_written(flags):
    path = write_file("main.py", CODE)
    write_file("a.md"), write_file("craspell.toml", "" if flags else "comments = true")
    assert main(["correct", "--write", ".", *flags]) == 0
    assert path.read_text("utf-8") == CODE.replace("汽", "气", 1)
    assert is_fixed("a.md") == ("code" not in flags)


@pytest.mark.parametrize("argument", [".", "notice{}"])
@pytest.mark.parametrize("suffix", [".rtf", ".doc", ".XLS"])
def test_legacy_type_is_named_as_unsupported(capsys, argument, suffix):
    write_file(f"notice{suffix}", r"{\rtf1 \'cc\'ec\'c6\'fb}")
    assert main(["check", argument.format(suffix)]) == 2
    error, summary = capsys.readouterr().err.splitlines()
    assert f"notice{suffix}: {suffix.lower()} files are unsupported" in error
    assert summary == "craspell: 0 files read, 1 skipped (unreadable: 1); 1 error"


@pytest.mark.parametrize(("content", "cause"), [("%PDF-1.4\n", "PDF"), (r"{\rtf1 a}", "RTF"), ("\0\1\2\3a", "")])
def test_misnamed_file_is_not_reported_as_clean(capsys, content, cause):
    write_file("notice.txt", content)
    assert main(["check", "."]) == 2
    assert cause in capsys.readouterr().err


def test_utf_16_without_a_byte_order_mark_is_never_skipped(capsys):
    write_file("d/a.txt", "abc 今天天汽很好\n", "utf-16-le")
    assert main(["check", "d"]) != 0
    assert get_reported_paths(capsys, "d", "--encoding", "utf-16-le") == ["d/a.txt"]


@pytest.mark.parametrize("origin", ["config", "flag", ".gitignore"])
@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        (["docs/**/*.md"], ["docs/a.md", "docs/sub/a.md"]),
        (["**/docs"], TREE[2:]),
        (["/docs"], TREE[2:6]),
        (["/docs/*.md"], ["docs/a.md"]),
        (["*.md", "!docs/a.md"], ["a.md", "docs/sub/a.md", "sub/docs/a.md"]),
        (["docs/**", "!docs/a.md"], TREE[3:6]),
        (["sub/", "!sub/docs/a.md"], TREE[4:]),
    ],
)
def test_patterns_have_gitignore_semantics(capsys, origin, patterns, expected):
    if origin == "config":
        write_file("craspell.toml", f"exclude = {patterns}")
    if origin == ".gitignore":
        write_file(".gitignore", "\r\n".join(patterns), "utf-8-sig")
    flags = [f"--exclude={pattern}" for pattern in patterns if origin == "flag"]
    assert get_excluded_paths(capsys, *flags) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("docs/*.md", ["docs/a.md", "docs/sub/a.md"]),
        ("*/docs", TREE[5:]),
        ("./sub", TREE[4:]),
        ("b.txt/", ["b.txt", "docs/b.txt", "docs/sub/docs/b.txt"]),
        ("s*.md", ["sub/docs/a.md"]),
    ],
)
def test_config_patterns_are_also_shell_wildcards(capsys, pattern, expected):
    write_file("craspell.toml", f"exclude = {pattern!r}")
    assert get_excluded_paths(capsys) == expected


@pytest.mark.parametrize("pattern", ["./docs", "./docs/", "{project}/docs"])
def test_exclude_flag_accepts_shell_paths(capsys, tmp_path, pattern):
    assert get_excluded_paths(capsys, "--exclude", pattern.format(project=tmp_path)) == TREE[2:6]


@pytest.mark.parametrize("pattern", ["../docs/sub", "sub"])
def test_exclude_flag_applies_outside_the_current_directory(monkeypatch, capsys, pattern):
    write_file("docs/a.md"), write_file("docs/sub/a.md"), Path("src").mkdir()
    monkeypatch.chdir("src")
    assert get_reported_paths(capsys, "../docs", "--exclude", pattern) == ["../docs/a.md"]


def test_named_file_overrides_gitignore_but_not_exclude(capsys):
    write_file("build/a.md"), write_file(".gitignore", "build/")
    assert get_reported_paths(capsys, ".") == []
    for arguments in (["build/a.md"], ["build"], [".", "--no-gitignore"]):
        assert get_reported_paths(capsys, *arguments) == ["build/a.md"]
    assert main(["correct", "--write", "build/a.md", "--exclude", "build/"]) == 0
    assert capsys.readouterr().err == "craspell: 0 files read, 1 skipped (excluded: 1)\n"


def test_ignore_files_apply_from_the_top_of_the_repository(capsys):
    write_file(".gitignore", "*"), write_file("repository/.git/info/exclude", "b.md")
    write_file("repository/.gitignore", "a.md\n[z-a]\ninvalid\\")
    for name in "abc":
        write_file(f"repository/docs/{name}.md")
    assert get_reported_paths(capsys, "repository/docs") == ["repository/docs/c.md"]


_SEGMENTS = st.lists(st.sampled_from(["docs", "sub", "*", "**", "*.md", "a.md", "[ab].*"]), min_size=1, max_size=3)
_PATTERNS = st.tuples(st.sampled_from(["", "/", "!", "!/"]), _SEGMENTS.map("/".join), st.sampled_from(["", "", "/"]))
_IGNORE_FILES = st.lists(_PATTERNS.map("".join), max_size=3).map("\n".join)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(_IGNORE_FILES, _IGNORE_FILES)
def test_ignored_files_match_git(capsys, root_patterns, nested_patterns):
    subprocess.run(["git", "init", "-q"], check=True)
    write_file(".gitignore", root_patterns), write_file("docs/.gitignore", nested_patterns)
    ignored_paths = get_excluded_paths(capsys)
    command = ["git", "ls-files", "--others", "--exclude-per-directory=.gitignore"]
    assert ignored_paths == sorted(set(TREE) - set(subprocess.check_output(command, text=True).split()))
