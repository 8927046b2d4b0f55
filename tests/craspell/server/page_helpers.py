"""Drives the page through its visible controls."""

from playwright.sync_api import expect


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def get_editor(page):
    return page.locator("#input")


def get_cards(page):
    return page.locator("#cards > li")


def expect_status(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def run_check(page):
    click_button(page, "Check")
    expect(page.get_by_role("progressbar")).to_be_hidden()


def open_and_check(page, url, text):
    page.goto(url)
    get_editor(page).fill(text)
    run_check(page)


def copy_text(page):
    click_button(page, "Copy")
    expect_status(page, "Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def drop_file(page, name, content):
    expect(get_editor(page)).to_be_enabled()
    script = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name));
        return transfer;
    }"""
    page.dispatch_event("#paper", "drop", {"dataTransfer": page.evaluate_handle(script, [name, list(content)])})


def download_file(page):
    with page.expect_download() as download:
        click_button(page, "Download")
    return download.value.suggested_filename, download.value.path().read_bytes()


def wait_until_saved(page):
    """While a write is pending, the page asks for confirmation before it unloads."""
    script = "dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    page.wait_for_function(f"() => {script}")


def reload_page(page):
    wait_until_saved(page)
    page.reload()
    expect(get_editor(page)).to_be_enabled()
