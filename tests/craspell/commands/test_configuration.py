"""The config file, and the flags that override it."""

from unittest.mock import Mock

import pytest

from craspell.cli import main
from tests.craspell.commands.helpers import get_reported_paths, use_corrector, write_file
from tests.helpers import stub_pipeline

pytestmark = pytest.mark.usefixtures("project_directory")


@pytest.fixture
def get_options(monkeypatch):
    """Runs `check`, and returns the options of each pipeline call."""

    def run_check(*arguments):
        use_corrector(monkeypatch, corrector := Mock(side_effect=stub_pipeline))
        assert main(["check", *arguments]) == 1
        calls = [call.kwargs for call in corrector.call_args_list]
        return [{name: value for name, value in call.items() if name != "progress" and value != []} for call in calls]

    return run_check


def test_nearest_config_applies_and_flags_override_it(get_options):
    write_file("pyproject.toml", '[tool.craspell]\nprotect = ["terms.txt"]\nconfusions = "fixes.txt"\nsource = "ocr"')
    write_file("terms.txt", "天汽预报\n"), write_file("fixes.txt", "因该 应该\n")
    write_file("strict/craspell.toml", "threshold = 1\npunctuation = true\nkinds = 'sound'")
    write_file("docs/a.txt"), write_file("strict/a.txt")
    assert get_options(".") == [
        {"source": "ocr", "protect": ["天汽预报"], "confusions": {"因该": "应该"}},
        {"threshold": 1, "punctuation": True, "kinds": ("sound",), "confusions": {}},
    ]
    assert get_options("strict", "--threshold", "0", "--no-punctuation", "--kinds", "shape, order") == [
        {"threshold": 0, "punctuation": False, "kinds": ("shape", "order"), "confusions": {}}
    ]
    assert get_options("docs", "--punctuation")[0]["punctuation"] is True


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_config_encoding_is_detected(capsys, encoding):
    write_file("craspell.toml", 'exclude = ["参考资料"]\r\n', encoding), write_file("参考资料/a.md"), write_file("b.md")
    assert get_reported_paths(capsys, ".") == ["b.md"]


def test_config_with_an_ambiguous_encoding_is_refused(capsys):
    write_file("craspell.toml", 'exclude = ["旧"]', "gbk"), write_file("旧/a.md")
    assert main(["correct", "--write", "."]) == 2
    assert "craspell.toml: cannot be decoded; save it as UTF-8" in capsys.readouterr().err


def test_word_lists_are_not_checked(capsys):
    write_file("fixes.txt", "天汽 天气\n"), write_file("a.txt")
    assert get_reported_paths(capsys, ".", "fixes.txt", "--confusions", "fixes.txt") == ["a.txt"]


@pytest.mark.parametrize("list_encoding", ["gbk", "utf-8", "utf-8-sig", "utf-16"])
def test_word_lists_with_a_gbk_document(get_options, list_encoding):
    write_file("a.txt", "今天天汽很好", "gbk")
    write_file("fixes.txt", "状太 状态\n", list_encoding), write_file("terms.txt", "张三\n", list_encoding)
    options = get_options("a.txt", "--encoding", "gbk", "--confusions", "fixes.txt", "--protect", "terms.txt")
    assert options == [{"protect": ["张三"], "confusions": {"状太": "状态"}}]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("treshold = 1", "no setting `treshold`"),
        ("threshold = 90", "`threshold` must be a probability from 0 to 1, but got 90"),
        ("punctuation = 'yes'", "`punctuation` must be true or false"),
        ("comments = 1", "`comments` must be true or false"),
        ("kinds = ['tone']", "`kinds` must be among"),
        ("exclude = [1]", "`exclude` must be a string or a list"),
        ("protect = ['张三']", "there is no file"),
        ("tool.craspell = 1", "must be a table"),
        ("=", "line 1"),
    ],
)
def test_invalid_config_is_named(capsys, config, message):
    write_file("craspell.toml", config)
    assert main(["check", "--text", "好"]) == 2
    error = capsys.readouterr().err
    assert "craspell.toml" in error and message in error


@pytest.mark.parametrize(("flag", "value"), [("threshold", "nan"), ("source", "pen"), ("kinds", "tone")])
def test_invalid_flag_is_named(capsys, flag, value):
    with pytest.raises(SystemExit, match="2"):
        main(["check", f"--{flag}", value])
    assert f"`{flag}` must be" in capsys.readouterr().err


@pytest.mark.parametrize("content", [b"{% if x %}\n[project]", b"\xff\x00\xfe", b"tool = 3"])
def test_invalid_pyproject_of_another_tool_is_ignored(capsys, content):
    write_file("template/a.md").with_name("pyproject.toml").write_bytes(content)
    assert get_reported_paths(capsys, ".") == get_reported_paths(capsys, "template/a.md") == ["template/a.md"]


def test_invalid_config_in_a_subdirectory_skips_only_that_directory(capsys):
    write_file("a/pyproject.toml", "[tool.craspell]\nexclude = ["), write_file("a/a.md"), write_file("b/b.md")
    assert main(["check", "."]) == 2
    output = capsys.readouterr()
    assert output.out.startswith("b/b.md:") and "a.md" not in output.out
    assert "pyproject.toml" in output.err and "1 directory skipped" in output.err
