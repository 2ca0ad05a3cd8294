import json
import shutil
from dataclasses import asdict

import pytest
from playwright.sync_api import sync_playwright

from klondike_env import Rules
from klondike_training import evaluate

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

    def opened(file, width=1100):
        def note_request(request):
            if request.url != file.as_uri() and not request.url.startswith("data:"):
                trouble.append(request.url)

        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.on("request", note_request)
        page.set_viewport_size({"width": width, "height": 800})
        page.goto(file.as_uri())
        return page

    yield opened
    context.close()
    assert trouble == []


@pytest.fixture(scope="session")
def write_training_run():
    def write(folder, win_rates, draw=3, method="ppo"):
        folder.mkdir(parents=True)
        info = {"format": 1, "command": "train", "method": method, "rules": asdict(Rules(draw))}
        info |= {"settings": {"seed": 0, "validation_deals": 100}, "finished": True}
        (folder / "run.json").write_text(json.dumps(info))
        rows = [
            f"{1000 * n},{n},{2 * n},{rate},{rate - 0.05},{rate + 0.05}\n"
            for n, rate in enumerate(win_rates, start=1)
        ]
        header = "steps,seconds,cpu_seconds,win_rate,low,high\n"
        (folder / "progress.csv").write_text(header + "".join(rows))
        return folder

    return write


@pytest.fixture(scope="session")
def odd_name():
    """Markup, a template, mathematics and another script, none of which may be interpreted."""
    return "</script><b id=odd>{{7*7}} $\\bad{$ 名"


@pytest.fixture(scope="session")
def runs(tmp_path_factory, write_training_run, odd_name):
    """Two evaluations that can be paired, one under other rules, and a training run."""
    folder = tmp_path_factory.mktemp("runs")
    shared = {"deals": "test:40", "jobs": 1}
    evaluate(["expert", "random"], out=folder / "first", **shared)
    evaluate({"expert": "tactics", odd_name: "tactics"}, out=folder / "second", **shared)
    evaluate({"vegas": "expert"}, passes=3, out=folder / "limited", **shared)
    write_training_run(folder / "_training", [0.1, 0.2, 0.3])
    return folder
