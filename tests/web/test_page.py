"""Browser tests of the web page, in the Chromium on PATH."""

import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from emotune.data.source import ReadOptions
from emotune.web.access import AccessPolicy
from tests.web.helpers import TOKEN, serve_app

pytestmark = pytest.mark.slow
MARKUP = 'Why <b>me</b>? <img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page_factory(browser, app_factory):
    """Open the page of a new server. Fail on script errors, cross-origin requests and CSP violations."""
    violations = []
    expect.set_options(timeout=30_000)
    with ExitStack() as stack:

        def open_page(width=1200, path=f"/#token={TOKEN}", **options):
            url = stack.enter_context(serve_app(app_factory(**options)))
            page = stack.enter_context(
                browser.new_context(viewport={"width": width, "height": 800})
            ).new_page()
            page.on("pageerror", violations.append)
            page.on(
                "console",
                lambda message: "Content Security" in message.text and violations.append(message.text),
            )
            page.on("request", lambda request: request.url.startswith(url) or violations.append(request.url))
            page.goto(url + path)
            return page

        yield open_page
    assert not violations


def press_tab_until(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def test_keyboard_labels_and_corrects_on_narrow_viewport(page_factory):
    page = page_factory(width=375)
    press_tab_until(page, "#text")
    page.keyboard.insert_text(f"You crooks charged me twice! {'x' * 200}")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".emotion")).to_have_text("angry")
    expect(page.locator(".candidates")).to_contain_text("angry")
    expect(page.locator(".demos li")).to_have_count(5)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    press_tab_until(page, "#rows select")
    page.keyboard.type("neutral")
    press_tab_until(page, ".other button")
    page.keyboard.press("Enter")
    expect(page.locator(".corrected .emotion")).to_have_text("neutral")
    expect(page.locator("#rows").get_by_role("button", name="Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".emotion")).to_have_text("angry")


def test_file_is_uploaded_corrected_and_downloaded(page_factory, workspace):
    page = page_factory()
    rows = "".join(
        f"I waited at home for {number} hours.,The parcel was left on porch {number}.\n"
        for number in range(30)
    )
    transfer = page.evaluate_handle(
        "text => { const t = new DataTransfer(); t.items.add(new File([text], 'my tickets.csv')); return t }",
        f"comment,feedback\n{rows}",
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": transfer})
    expect(page.get_by_role("alert")).to_contain_text("more than one likely text column")
    page.get_by_label("Text column").select_option("feedback")
    page.get_by_role("button", name="Read it").click()
    expect(page.locator("#range")).to_have_text("1–20 of 30 texts")
    first = page.locator("#rows > li").first
    first.get_by_label("Another label").select_option("angry")
    first.get_by_role("button", name="Set").click()
    expect(page.locator("#summary")).to_contain_text("have changed 29 other rows")
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#range")).to_have_text("20–30 of 30 texts")
    page.reload()
    expect(page.locator("#count")).to_have_text("1 correction")
    for button, name in (
        ("Download result", "my tickets-labelled.csv"),
        ("Download examples", "examples.csv"),
    ):
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert download.value.suggested_filename == name
        download.value.save_as(workspace.path / name)
    assert {row["predicted_emotion"] for row in workspace.read_csv("my tickets-labelled.csv")} == {"angry"}
    assert workspace.read_csv("examples.csv")[0]["source"] == "correction"


def test_sign_in_works_and_markup_stays_text(page_factory):
    page = page_factory(
        path="/#token=wrong", policy=AccessPolicy(token="sesame"), upload_options=ReadOptions(raw=True)
    )
    expect(page.get_by_role("alert")).to_contain_text("token is incorrect")
    assert "token" not in page.url
    page.get_by_label("This server needs its token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#sign-in")).to_be_hidden()
    page.set_input_files("#file", {"name": "<i>.txt", "mimeType": "text/plain", "buffer": MARKUP.encode()})
    expect(page.locator(".text")).to_have_text(MARKUP)
    assert page.locator("main b, main i, main img").count() == 0


def test_page_requests_token_when_link_has_none(page_factory):
    page = page_factory(path="/")
    expect(page.locator("#sign-in")).to_contain_text("Open the link")
    expect(page.locator("#corrections")).to_be_hidden()


def test_distribution_bar_filters_rows(page_factory):
    page = page_factory()
    page.get_by_label("Paste a text").fill("You crooks charged me twice!\nThank you, I love it!")
    page.get_by_label("Each line is a separate text").check()
    page.get_by_role("button", name="Label it").click()
    bar = page.locator("#distribution").get_by_role("button", name="angry")
    bar.click()
    expect(page.locator("#rows .text")).to_have_text(["You crooks charged me twice!"])
    expect(bar).to_be_focused()
