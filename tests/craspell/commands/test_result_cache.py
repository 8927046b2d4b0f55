import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from craspell.cli import main
from craspell.proofreading import cache
from tests.craspell.commands.helpers import get_findings, is_fixed, use_corrector, write_file
from tests.helpers import REPOSITORY, stub_pipeline

pytestmark = pytest.mark.usefixtures("project_directory")


@pytest.fixture
def count_misses(monkeypatch):
    """Runs `check`, and returns the number of texts that reached the pipeline."""

    def run_check(*arguments):
        use_corrector(monkeypatch, corrector := Mock(side_effect=stub_pipeline))
        assert main(["check", *arguments]) == 1
        return sum(len(call.args[0]) for call in corrector.call_args_list)

    return run_check


@pytest.fixture
def results_directory(cache_directory):
    return cache_directory / "craspell-results"


def test_only_changed_content_is_checked_again(count_misses, capsys):
    paths = [write_file(f"{name}.md", f"{name} 今天天汽很好") for name in "abc"]
    assert count_misses(".") == 3
    first_output = capsys.readouterr()
    assert count_misses(".") == 0
    assert capsys.readouterr() == first_output
    status = paths[1].stat()
    write_file("b.md", "b 今天天气很好"), os.utime(paths[1], ns=(status.st_atime_ns, status.st_mtime_ns))
    assert count_misses(".") == 1
    assert [finding["path"] for finding in get_findings(capsys, ".")] == ["a.md", "c.md"]


@pytest.mark.parametrize(
    "flags",
    ["--threshold 0.1", "--source ocr", "--kinds sound", "--punctuation", "--type text", "--encoding utf-8"]
    + ["--column 1", "--device cpu", "--no-cache", "--model owner/repository"],
)
def test_other_settings_miss(count_misses, flags):
    write_file("a.md")
    assert [count_misses("a.md"), count_misses("a.md", *flags.split()), count_misses("a.md")] == [1, 1, 0]


@pytest.mark.parametrize("name", ["terms.txt", "model/config.json", "model/encoder/model.safetensors", "package/a.py"])
def test_changed_word_list_model_or_code_misses(monkeypatch, tmp_path, count_misses, name):
    monkeypatch.syspath_prepend(tmp_path), monkeypatch.setattr(cache, "_PACKAGES", ("package",))
    for other_name in ("terms.txt", "model/config.json", "package/__init__.py", "a.md", name):
        write_file(other_name, "今天天汽很好")
    arguments = ["a.md", "--protect", "terms.txt", "--model", "model"]
    assert count_misses(*arguments) == 1
    write_file(name, "今天天汽很好")  # as after a new installation
    assert count_misses(*arguments) == 0
    write_file(name, "新的内容")
    assert count_misses(*arguments) == 1


def test_upgraded_dependency_misses(monkeypatch, tmp_path, count_misses):
    write_file("a.md"), monkeypatch.syspath_prepend(tmp_path)
    assert count_misses("a.md") == 1
    Path("parser-2.0.dist-info").mkdir()
    assert count_misses("a.md") == 1


def test_cached_run_does_not_import_torch():
    write_file("a.md")
    assert main(["check", "a.md"]) == 1
    # The same module search path, since the cache key covers the installed distributions.
    code = f"import sys; sys.path[:] = {sys.path}; sys.modules['torch'] = None; from craspell.cli import main; "
    code += "sys.exit(main(['check', 'a.md']) + main(['correct', '--write', 'a.md']))"
    process = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(REPOSITORY)})
    assert process.returncode == 1 and is_fixed("a.md")


def test_ascii_text_does_not_load_the_model(count_misses):
    write_file("a.md"), write_file("english.md", "Hello.")
    assert count_misses(".") == 1
    assert count_misses(".", "--confusions", str(write_file("fixes.txt", "iphone iPhone"))) == 2


@pytest.mark.parametrize(
    "corrupt", [lambda data: b"", lambda data: data[:-1], lambda data: data[:20] + bytes(len(data) - 20)]
)
def test_corrupt_entry_is_replaced(count_misses, results_directory, corrupt):
    write_file("a.md")
    assert count_misses("a.md") == 1
    for path in results_directory.iterdir():
        path.write_bytes(corrupt(path.read_bytes()))
    assert [count_misses("a.md"), count_misses("a.md")] == [1, 0]


def test_unwritable_cache_is_ignored(count_misses, cache_directory):
    shutil.rmtree(cache_directory), write_file(cache_directory), write_file("a.md")
    assert [count_misses("a.md"), count_misses("a.md")] == [1, 1]


def test_cache_is_private(monkeypatch, count_misses, results_directory):
    write_file("a.md"), results_directory.mkdir(0o755)
    assert count_misses("a.md") == 1
    assert results_directory.stat().st_mode & 0o777 == 0o700
    monkeypatch.setattr(os, "geteuid", lambda: results_directory.stat().st_uid + 1)
    assert count_misses("a.md") == 1


@pytest.mark.parametrize("arguments", [["--text", "天汽"], ["a.md", "--no-cache"]])
def test_uncached_input_writes_nothing(count_misses, cache_directory, arguments):
    write_file("a.md")
    assert count_misses(*arguments) == 1
    assert list(cache_directory.iterdir()) == []


def test_least_recently_used_entries_are_evicted(monkeypatch, count_misses, results_directory):
    for name in "abc":
        write_file(f"{name}.md")
    assert count_misses("a.md", "b.md") == 2
    for path in results_directory.iterdir():
        os.utime(path, (0, 0))
    monkeypatch.setattr(cache, "MAX_CACHE_BYTES", 3 * 4096)  # two results and the model's digest
    assert count_misses("a.md", "c.md") == 1
    assert len(list(results_directory.iterdir())) == 3
    assert [count_misses("a.md", "c.md"), count_misses("b.md")] == [0, 1]
