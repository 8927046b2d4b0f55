"""The page's flows, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from craspell.office import open_office_document
from craspell.server import limits
from tests.craspell.office.helpers import build_docx, build_run, read_zip
from tests.craspell.server.helpers import TIMEOUT, UNPAIRED_MESSAGE, BlockingCorrector, run_server, wait_until
from tests.craspell.server.page_helpers import (
    click_button,
    copy_text,
    download_file,
    drop_file,
    expect_status,
    get_cards,
    get_editor,
    open_and_check,
    press_keys,
    reload_page,
    run_check,
    wait_until_saved,
)

TEMPLATE = "😀北京的天{}很好。\n上海那边天{}不错。\n广州这里天{}很热。"
TEXT = TEMPLATE.format(*"汽汽汽")


def test_keyboard_review_and_markup_stays_text(page, url):
    markup = "<img src=x onerror=alert(1)><b>"
    page.goto(url)
    get_editor(page).fill(f"{markup}{TEXT}我的的印。")
    press_keys(page, "Control+Enter")
    expect(get_cards(page).first).to_be_focused()
    expect(get_cards(page).first.get_by_role("button", name="%")).to_have_text(["气90%1", "器5%2"])
    press_keys(page, "Enter", "x", "2", "c")
    expect_status(page, "Copied. Undecided suggestions, left unchanged: 2.")
    assert page.evaluate("navigator.clipboard.readText()") == f"{markup}{TEMPLATE.format(*'气汽器')}我的的印。"
    expect(get_cards(page).nth(2).locator("ins")).to_have_text("器")

    press_keys(page, "ArrowUp", "e")
    page.get_by_role("textbox", name="Replace “汽” with").fill("<i>")
    press_keys(page, "Enter")
    click_button(page, "中文")
    click_button(page, "接受其余")
    expect(get_editor(page)).to_have_value(f"{markup}{TEMPLATE.format('气', '汽', '<i>')}我的印象。")
    assert page.locator("img, b, i").count() == 0


@pytest.mark.parametrize("step", ["check", "type", "replace_all", "cut_and_paste", "reload"])
def test_decisions_survive(page, url, step):
    open_and_check(page, url, TEXT)
    press_keys(page, "2", "x")
    decided = TEMPLATE.format(*"器汽汽")
    prefix = "" if step in ("check", "reload") else "前言。"
    if step == "type":
        get_editor(page).press("Control+Home")
        page.keyboard.type(prefix)
    elif step == "replace_all":
        get_editor(page).fill(f"{prefix}{decided}\n")
    elif step == "cut_and_paste":
        get_editor(page).fill("")
        get_editor(page).fill(prefix + decided)
    elif step == "reload":
        reload_page(page)
        expect(page.locator("#summary")).to_contain_text("1 accepted · 1 ignored")
    run_check(page)
    click_button(page, "Accept the rest")
    assert copy_text(page).rstrip() == prefix + TEMPLATE.format(*"器汽气")


def test_undo_and_redo_cover_decisions_and_typing(page, url):
    open_and_check(page, url, TEXT)
    press_keys(page, "Enter")
    click_button(page, "Accept the rest")
    get_editor(page).press("Control+End")
    page.keyboard.type("a")
    versions = [TEMPLATE.format(*"气气气") + "a", TEMPLATE.format(*"气气气"), TEMPLATE.format(*"气汽汽"), TEXT]
    for expected in versions[1:]:
        press_keys(page, "Control+z")
        expect(get_editor(page)).to_have_value(expected)
    expect(page.locator("#summary")).to_have_text("3 to review")
    for expected in reversed(versions[:-1]):
        click_button(page, "Redo")
        expect(get_editor(page)).to_have_value(expected)


def test_protected_term_applies_to_later_documents(page, url):
    open_and_check(page, url, "张天汽来了。这里天汽很好。张天汽走了。")
    press_keys(page, "p")
    expect(page.locator("#term")).to_have_value(re.compile("天汽"))
    page.locator("#term").fill("张天汽")
    press_keys(page, "Enter")
    expect(get_cards(page)).to_have_count(1)
    expect(get_cards(page)).to_be_focused()
    click_button(page, "Undo")
    run_check(page)
    expect(get_cards(page)).to_have_count(3)
    press_keys(page, "p")
    page.locator("#term").fill("张天汽")
    press_keys(page, "Enter")

    reload_page(page)
    get_editor(page).fill("请问张天汽在吗？")
    run_check(page)
    expect_status(page, "No typos found.")
    click_button(page, "Protected terms")
    click_button(page, "Remove 张天汽")
    click_button(page, "Close")
    run_check(page)
    expect(get_cards(page)).to_have_count(1)


def test_settings_and_findings_without_a_fix(page):
    corrector = BlockingCorrector()
    with run_server(corrector, {"source": "ocr"}) as url:
        open_and_check(page, url, "好,（好")
        expect(page.get_by_label("Source")).to_have_value("ocr")
        page.get_by_label("Source").select_option("speech")
        page.get_by_label("Sensitivity").select_option("high")
        page.get_by_label("Punctuation").check()
        expect(get_cards(page)).to_have_count(2)
        assert corrector.calls[-1][1] == {"source": "speech", "threshold": 0.3, "punctuation": True, "protect": []}
        click_button(page, "Accept the rest")
        press_keys(page, "Enter")
        expect(get_cards(page).last).to_contain_text(UNPAIRED_MESSAGE)
        expect(page.locator("#summary")).to_contain_text("1 to review")
        assert copy_text(page) == "好，（好"
        reload_page(page)
        expect(page.get_by_label("Punctuation")).to_be_checked()


def test_failing_server_gives_a_message_and_copy_gives_the_current_text(page, monkeypatch):
    with run_server(lambda texts, **_: 1 / 0) as url:
        open_and_check(page, url, " \n")
        expect_status(page, "Enter some text")
        get_editor(page).fill(TEXT)
        run_check(page)
        expect_status(page, "The server failed (status 500)")
        monkeypatch.setattr("craspell.server.scheduling.MAX_QUEUED_REQUESTS", 0)
        run_check(page)
        expect_status(page, "The server is busy")
        monkeypatch.setattr(limits, "MAX_DOCUMENT_CHARACTERS", 3)
        run_check(page)
        expect_status(page, "The limit is 1,000,000 characters")
    run_check(page)
    expect_status(page, "The server cannot be reached")
    assert copy_text(page) == TEXT
    expect_status(page, "has not been checked")


def test_copy_after_editing_gives_the_edited_text(page, url):
    open_and_check(page, url, TEXT)
    get_editor(page).fill("另一篇文章")
    assert copy_text(page) == "另一篇文章"
    expect_status(page, "changed after the last check")


def test_unresponsive_server_times_out(page, url):
    page.clock.install()
    page.route("**/documents/check", lambda _: None)
    page.goto(url)
    get_editor(page).fill(TEXT)
    with page.expect_request("**/documents/check"):
        click_button(page, "Check")
    page.clock.fast_forward("02:01")
    expect_status(page, "did not respond for 120 seconds")


def test_refused_clipboard_selects_the_text(page, url):
    page.add_init_script(
        "navigator.clipboard.writeText = () => Promise.reject(new DOMException('', 'NotAllowedError'))"
    )
    open_and_check(page, url, TEXT)
    press_keys(page, "Enter", "c")
    expect_status(page, "refused the clipboard")
    press_keys(page, "Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == TEMPLATE.format(*"气汽汽")


def test_refused_storage_is_reported_and_the_page_still_works(page, url):
    for name in ("localStorage", "sessionStorage", "indexedDB"):
        page.add_init_script(f"Object.defineProperty(window, '{name}', {{get() {{ throw new Error('denied') }}}})")
    open_and_check(page, url, TEXT)
    expect(get_cards(page)).to_have_count(3)
    expect(page.locator("footer")).to_contain_text("cannot save your work")


def test_long_check_shows_progress_and_can_be_cancelled(page):
    corrector, text = BlockingCorrector(), "慢" * 4000 + "天汽"
    with run_server(corrector) as url:
        page.goto(url)
        get_editor(page).fill(text)
        click_button(page, "Check")
        page.wait_for_function("() => document.querySelector('progress').position.toFixed(2) == 0.25")
        click_button(page, "Cancel")
        expect_status(page, "cancelled")
        assert corrector.aborted.wait(TIMEOUT)

        click_button(page, "Check")
        wait_until(lambda: len(corrector.calls) == 2)
        get_editor(page).fill(f"前言{text}")
        corrector.release.set()
        expect_status(page, "changed after the last check")
        click_button(page, "Accept the rest")
        expect(get_editor(page)).to_have_value(f"前言{text[:-1]}气")


def test_dropped_text_file_keeps_its_encoding(page, url):
    template = "我{}书。\r\n`天汽` 深刻的印{}。\r\n\r\n天{}好，天{}好\r\n"
    page.goto(url)
    drop_file(page, "<b>稿.md", template.format("的的", "", "汽", "汽").encode("utf-16"))
    expect(get_cards(page)).to_have_count(4)
    expect(page.locator("#file-name")).to_have_text("<b>稿.md")
    press_keys(page, "Enter", "Enter", "x")
    reload_page(page)
    run_check(page)
    expect(get_cards(page)).to_have_count(4)
    press_keys(page, "2")
    name, content = download_file(page)
    assert name.endswith("稿.craspell.md")
    assert content == template.format("的", "象", "汽", "器").encode("utf-16")


def test_word_file_is_downloaded_with_tracked_changes(page, url):
    page.goto(url)
    expect(get_editor(page)).to_be_enabled()
    runs = "".join(build_run(text) for text in ("北京的天", "汽很好，上海的天汽也好。"))
    with page.expect_file_chooser() as chooser:
        click_button(page, "Open file")
    chooser.value.set_files({"name": "a.docx", "mimeType": "", "buffer": build_docx(f"<w:p>{runs}</w:p>")})
    expect(get_cards(page)).to_have_count(2)
    press_keys(page, "Enter", "x")
    for tracks_changes in (True, False):
        page.get_by_label("Track changes").set_checked(tracks_changes)
        _, content = download_file(page)
        xml = read_zip(content)["word/document.xml"].decode()
        assert (xml.count("<w:ins "), xml.count("<w:del ")) == (tracks_changes, tracks_changes)
        assert open_office_document(content, "docx", "a").prose.source.strip() == "北京的天气很好，上海的天汽也好。"


def test_unreadable_file_keeps_the_current_document(page, url):
    open_and_check(page, url, TEXT)
    for name, expected in (("a.docx", "The file cannot be read: a.docx"), ("a.doc", "Supported types: .docx")):
        drop_file(page, name, b"not a document")
        expect_status(page, expected)
    expect(get_editor(page)).to_have_value(TEXT)
    expect(get_cards(page)).to_have_count(3)


def test_tabs_keep_separate_drafts_and_erase_deletes_all(page, url):
    open_and_check(page, url, TEXT)
    wait_until_saved(page)
    other_page = page.context.new_page()
    other_page.goto(url)
    expect(get_editor(other_page)).to_have_value(TEXT)
    get_editor(other_page).fill("另一篇文章")
    wait_until_saved(other_page)
    reload_page(page)
    expect(get_editor(page)).to_have_value(TEXT)

    page.on("dialog", lambda dialog: dialog.accept())
    click_button(page, "Erase")
    expect_status(page, "Erased.")
    expect(page.get_by_role("button", name="Undo")).to_be_disabled()
    for tab in (page, other_page):
        reload_page(tab)
        expect(get_editor(tab)).to_have_value("")


@pytest.mark.parametrize("is_file", [False, True])
def test_card_and_mark_scroll_to_each_other(page, url, is_file):
    text = ("天汽。\n" + "这是一个很长的句子，“里面有English words和标点”。" * 8 + "\n") * 30
    open_and_check(page, url, text)
    if is_file:
        drop_file(page, "a.txt", text.encode())
        expect(page.locator("#file-name")).to_be_visible()
        expect_status(page, "30 to review")
    else:
        assert get_editor(page).evaluate("input => input.scrollHeight == input.clientHeight")
    press_keys(page, "End")
    expect(page.locator("mark").last).to_be_in_viewport()
    expect(get_cards(page).last).to_be_in_viewport()
    page.locator("mark").first.click(force=True)
    expect(get_cards(page).first).to_have_attribute("aria-current", "true")
    expect(get_cards(page).first).to_be_in_viewport()


def test_phone_layout_and_color_contrast(page, url):
    def get_luminance(variable):
        script = "(probe, name) => { probe.style.color = `var(${name})`; return getComputedStyle(probe).color }"
        channels = [int(value) / 255 for value in re.findall(r"\d+", page.locator("h1").evaluate(script, variable))]
        linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]

    page.set_viewport_size({"width": 360, "height": 740})
    open_and_check(page, url, TEXT)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert min(button.bounding_box()["height"] for button in page.get_by_role("button").all()) >= 40
    for color_scheme in ("light", "dark"):
        page.emulate_media(color_scheme=color_scheme)
        foregrounds = [
            get_luminance(f"--{name}") for name in ("text", "muted", "accent", "error", "success", "warning")
        ]
        backgrounds = [get_luminance(f"--{name}") for name in ("background", "surface", "surface-raised")]
        assert min((max(a, b) + 0.05) / (min(a, b) + 0.05) for a in foregrounds for b in backgrounds) >= 4.5


@pytest.mark.parametrize("path", ["/v2/check", "/correct"])
def test_api_docs_example_succeeds_as_prefilled(page, url, path):
    page.goto(f"{url}/docs")
    page.locator(f'[data-path="{path}"]').click()
    click_button(page, "Try it out")
    with page.expect_response(url + path) as response:
        click_button(page, "Execute")
    assert (response.value.status, "气" in response.value.text()) == (200, True)
