import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    """For one module only: Playwright's event loop would get in the notebooks' way."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("there is no chromium on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_page(browser):
    """Opens a file, and fails the test if the page logs anything, raises, or fetches."""
    context, trouble = browser.new_context(offline=True, reduced_motion="reduce"), []

    def opened(file, width=1100, height=800, theme="light"):
        def note_request(request):
            if request.url != file.as_uri() and not request.url.startswith("data:"):
                trouble.append(request.url)

        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", note_request)
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=theme)
        page.goto(file.as_uri())
        return page

    yield opened
    context.close()
    assert trouble == []
