"""What a reader sees of each kind of report, in Chromium and Firefox, on a phone and a laptop."""

import re
import shutil
import socket
from contextlib import contextmanager
from functools import cache

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from samples import customers, linear

import heldout as h

pytestmark = pytest.mark.slow

PHONE, LAPTOP = (375, 553), (1280, 640)
"""What is left of an iPhone SE's screen and of a small laptop's, beside the browser's own bars."""
PAPER = (680, 1000)
"""A4 within margins of 15 mm."""


def two_classes(**options):
    return h.evaluate(["linear", "stump"], customers(600), "churn", cv=3, **options)


def with_errors():
    frame = customers(300)
    frame["what the customer wrote when leaving"] = frame.churn.str.upper()
    frame["account_id"] = frame.churn.rank(method="first").astype(int)
    frame.loc[0, "age"] = 999_999
    return h.evaluate(["linear", "tree"], frame, "churn", cv=3, keep="account_id")


def many_classes(n_classes):
    X, y = linear(800, classes=n_classes, noise=0.2)
    names = np.char.add("a rather long name ", y.astype(str))
    return h.evaluate("linear", X, names, cv=2, by=X[:, 0] > 0)


def long_names():
    frame = customers(400).drop(columns="joined").add_suffix("_as_of_the_last_quarter" * 3)
    return h.evaluate(h.Prepared("linear", reduce=3), frame, frame.columns[-1], cv=2)


def survival():
    X, y = linear(400)
    time = np.exp(y / y.std())
    return h.evaluate("linear", X, time.clip(max=3), event=time < 3, horizon=2, cv=3)


def forecast():
    months = pd.date_range("2019-01-01", periods=60, freq="MS")
    frame = pd.MultiIndex.from_product([list("abc"), months], names=["store", "month"]).to_frame()
    frame["sold"] = np.random.default_rng(0).normal(2e6, 1e5, 180) + 2e5 * np.sin(np.arange(180))
    rows = frame.reset_index(drop=True)
    return h.evaluate("linear", rows, "sold", time="month", series="store", horizon=3)


def counts():
    X, y = linear(400)
    claims = np.random.default_rng(0).poisson(np.exp(y / y.std()))
    return h.evaluate("linear", X, claims, task="count", top=0.1, groups=np.arange(400) % 8, cv=2)


def monitoring():
    new = customers(300, seed=1)
    return two_classes().monitor(new.assign(age=new.age + 30, income=new.income * 9))


RESULTS = {
    "two classes": lambda: two_classes(costs={("left", "stayed"): 3}),
    "a budget": lambda: two_classes(top=60),
    "errors": with_errors,
    "long names": long_names,
    "five classes": lambda: many_classes(5),
    "many classes": lambda: many_classes(26),
    "a tree in time": lambda: h.evaluate("tree", customers(400), "income", time="joined"),
    "survival": survival,
    "forecast": forecast,
    "counts": counts,
    "score": lambda: h.score([0, 1, 0, 1, 1], y_score=[-3, 2, 1, 0, 7]),
    "test": lambda: two_classes().test(customers(seed=1), "churn", time="joined"),
    "diagnosis": lambda: h.diagnose("id3", customers(), "churn", cv=2, rounds=5, permutations=3),
    "diagnoses": lambda: h.diagnose(["stump", "knn"], customers(), "churn", cv=2, rounds=5),
    "monitoring": monitoring,
}


@cache
def reported(name):
    result = RESULTS[name]()
    return result, result.to_html()


@contextmanager
def in_chromium(_):
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=path).new_page(offline=True)

        def visit(address):
            page.goto(address)
            return lambda script: page.frames[1].evaluate(f"() => {{ {script} }}")

        yield visit


@contextmanager
def in_firefox(folder):
    """Playwright drives only a Firefox of its own making, so this one takes Mozilla's driver."""
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    if path is None:
        pytest.skip("Firefox is not installed")
    marionette = pytest.importorskip("marionette_driver.marionette")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = marionette.Marionette(bin=path, headless=True, port=port, workspace=str(folder))
    browser.start_session()

    def visit(address):
        browser.navigate(address)
        browser.switch_to_frame(0)
        return lambda script: browser.execute_script(script, sandbox=None)

    try:
        yield visit
    finally:
        browser.cleanup()


@pytest.fixture(scope="module", params=[in_chromium, in_firefox], ids=["chromium", "firefox"])
def show(request, tmp_path_factory):
    """Opens a page in a frame of some size, and gives a function that runs a script in it.

    A window of Firefox cannot be as narrow as a phone, but a frame can.
    """
    with request.param(tmp_path_factory.mktemp("browser")) as visit:

        def show(html, size, place=""):
            folder = tmp_path_factory.mktemp("page")
            on_a_phone = "<style>html { scrollbar-width: none }</style></head>"
            (folder / "report.html").write_text(html.replace("</head>", on_a_phone, 1), "utf-8")
            frame = f'<iframe width="{size[0]}" height="{size[1]}" src="report.html{place}">'
            (folder / "frame.html").write_text(f"<!doctype html>{frame}</iframe>")
            return visit((folder / "frame.html").as_uri())

        yield show


UNFOLD = "document.querySelectorAll('details').forEach(each => each.open = true);"
LABELS = """
    return [...document.querySelectorAll("svg text")].map(text => {
        const own = text.getBoundingClientRect();
        const {left, right, top, bottom} = text.ownerSVGElement.getBoundingClientRect();
        const {a, b} = text.getScreenCTM();
        return {
            figure: text.closest("figure").id,
            text: text.textContent,
            pixels: parseFloat(getComputedStyle(text).fontSize) * Math.hypot(a, b),
            outside: Math.max(
                left - own.left, own.right - right, top - own.top, own.bottom - bottom
            ),
        };
    });
"""


@pytest.mark.parametrize("name", RESULTS)
def test_the_first_screen_has_the_answer_and_every_label_can_be_read(show, name):
    for width, height in (PHONE, LAPTOP):
        run = show(reported(name)[1], (width, height))
        for part in ("#checks", ".headline"):
            text, bottom = run(
                f"const part = document.querySelector('{part}');"
                "return [part.innerText, part.getBoundingClientRect().bottom];"
            )
            assert bottom <= height, text
        assert re.search(r"\d to -?\d", text)
        labels = run(UNFOLD + LABELS)
        assert run("return document.documentElement.scrollWidth") <= width
        assert len(labels) > 10
        assert [each for each in labels if each["pixels"] < 11 or each["outside"] > 5] == []


def test_the_line_on_the_checks_names_the_errors(show):
    run = show(reported("errors")[1], PHONE)
    line = run("return document.getElementById('checks').innerText")
    assert "Do not rely" in line
    assert "target-leak" in line


@pytest.mark.parametrize("name", RESULTS)
def test_nothing_reaches_beyond_a_printed_page(show, name):
    """Not every driver can switch the medium, so the style sheet's two media change places."""
    html = reported(name)[1].replace("@media screen", "@media speech")
    run = show(html.replace("@media print", "@media screen"), PAPER)
    beyond = run(
        UNFOLD + "return [...document.querySelectorAll('svg, td, th, pre, p, dd')].filter(each =>"
        f"each.getBoundingClientRect().right > {PAPER[0] + 1}"
        " || each.scrollWidth > each.clientWidth + 1).map(each => each.textContent.slice(0, 80));"
    )
    assert beyond == []


def slide(run, step):
    """Move the slider, and return the numbers of its sentence."""
    sentence = run(
        f"const input = document.querySelector('#slider input'); input.value = {step};"
        "input.dispatchEvent(new Event('input'));"
        "return document.querySelector('#slider .outcome').innerText;"
    )
    assert re.search("catches .* false alarms", sentence)
    return [int(word) for word in re.findall(r"\d+", sentence)]


def marks(run):
    """Return each label of the scale, with its place from 0 to 1."""
    return run(
        "const scale = document.querySelector('#slider .scale').getBoundingClientRect();"
        "return [...document.querySelectorAll('#slider .scale span')].map(mark => {"
        "  const {left, right} = mark.getBoundingClientRect();"
        "  return [mark.innerText, ((left + right) / 2 - scale.left) / scale.width]; });"
    )


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_the_slider_counts_rows_caught_and_false_alarms_along_a_scale(show, size):
    result, html = reported("two classes")
    run, said = show(html, size), result.predictions()
    steps, left = result.table("threshold").threshold, said.actual == "left"
    for step in (0, len(steps) // 3, len(steps) - 1):
        called = said.proba_left >= steps[step]
        assert slide(run, step) == [(called & left).sum(), left.sum(), (called & ~left).sum()]
    scale = marks(run)
    assert len(scale) == 5
    for text, place in scale:
        assert float(text) == pytest.approx(steps[round(place * (len(steps) - 1))], rel=0.1)


@pytest.mark.parametrize("size", [PHONE, LAPTOP])
def test_with_a_budget_the_slider_moves_the_budget(show, size):
    result, html = reported("a budget")
    run, said = show(html, size), result.predictions()
    assert "10%, or 60 rows" in run("return document.querySelector('#slider label').innerText")
    assert result.best == "linear"  # whose probabilities have no ties
    rank = said.groupby("fold").proba_left.rank(ascending=False, pct=True)
    budgets = [text for text, _ in marks(run)]
    for budget in (5, 10, 50):
        is_hit = said.actual[rank <= budget / 100 + 1e-9] == "left"
        caught, _, false_alarms = slide(run, budgets.index(f"{budget}%"))
        assert (caught, false_alarms) == (is_hit.sum(), (~is_hit).sum())


def test_a_link_into_a_folded_section_opens_it(show):
    html = reported("two classes")[1]
    first, second, *_ = re.findall(r'<details id="([^"]+)"', html)
    is_open = "return document.getElementById('{}').open"
    run = show(html, PHONE, f"#{first}")
    assert (run(is_open.format(first)), run(is_open.format(second))) == (True, False)
    assert run(f"return document.getElementById('{first}').getBoundingClientRect().top") < PHONE[1]
    run(f"location.hash = '{second}'; return new Promise(done => setTimeout(done, 200));")
    assert run(is_open.format(second))
