import shutil
from functools import cache

import numpy as np
import pytest
from playwright.sync_api import sync_playwright
from samples import customers, linear

import heldout as h

ODD = ["<b>x</b>", "$5 to $10", "[red]", "数量", "</script><script>alert(1)</script>"]


def odd_names():
    frame = customers(300).set_axis([*ODD, "<i>y</i>"], axis=1)
    labels = frame["<i>y</i>"].map({"left": ODD[4], "stayed": ODD[1]})
    return h.evaluate(
        {ODD[3]: h.TreeClassifier(pruning="none", max_depth=3)},
        frame.assign(**{"<i>y</i>": labels}),
        "<i>y</i>",
        cv=3,
    )


def many_classes():
    X, y = linear(800, classes=26, noise=0.2)
    return h.evaluate("knn", X, np.char.add("a rather long name ", y.astype(str)), cv=2)


RESULTS = {
    "two classes": lambda: h.evaluate(
        ["linear", "stump"], customers(), "churn", cv=3, costs={("left", "stayed"): 3}
    ),
    "many classes": many_classes,
    "time": lambda: h.evaluate("tree", customers(400), "income", time="joined"),
    "score": lambda: h.score([0, 1, 0, 1, 1], y_score=[-3, 2, 1, 0, 7]),
    "test": lambda: h.evaluate("stump", customers(), "churn", cv=2).test(
        customers(seed=1), "churn", time="joined"
    ),
    "diagnosis": lambda: h.diagnose(
        "tree", customers(), "churn", cv=2, rounds=5, permutations=3, importance=True
    ),
    "odd names": odd_names,
}


@cache
def reported(name):
    result = RESULTS[name]()
    return result, result.to_html()


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def show(browser):
    """Opens a page at the width of a phone, and afterwards checks that nothing happened."""
    events = []

    def show(html, **options):
        page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True, **options)
        for event in ("console", "pageerror", "request", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.set_content(html)
        return page

    yield show
    assert events == []


@pytest.mark.parametrize("name", RESULTS)
@pytest.mark.slow
def test_a_report_is_quiet_fits_a_phone_and_explains_its_figures(show, name):
    _, html = reported(name)
    page = show(html)
    assert len(html.encode()) < 600_000
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("figure svg").count() == page.locator("figcaption").count() >= 2


def test_the_slider_and_the_numbers_are_the_librarys(show):
    result, html = reported("two classes")
    page, said = show(html), result.predictions()
    steps, positive = result.table("threshold").threshold, said.actual == "left"
    for step in (0, len(steps) // 3, len(steps) - 1):
        page.locator("#slider input").fill(str(step))
        called = said.proba_left >= steps[step]
        counts = [int(page.inner_text(f"[data-cell={cell}]")) for cell in ("tp", "fn", "fp", "tn")]
        assert counts == [
            ((positive == a) & (called == p)).sum() for a in (True, False) for p in (True, False)
        ]
    scores = {r["model"]: r for r in result.to_dict()["scores"] if r["metric"] == "cost"}
    for row in page.locator("section:has(#leaderboard) tr").all()[1:]:
        model, estimate, interval, *_ = row.locator("td").all_inner_texts()
        score, places = scores.pop(model), len(estimate.partition(".")[2])
        assert [estimate, *interval.split(" to ")] == [
            f"{score[k]:.{places}f}" for k in ("estimate", "lower", "upper")
        ]
    assert not scores


def test_it_reads_with_scripts_off(show):
    page = show(reported("two classes")[1], java_script_enabled=False)
    assert page.locator("#slider input").is_hidden()
    assert (
        sum(int(page.inner_text(f"[data-cell={cell}]")) for cell in ("tp", "fn", "fp", "tn")) == 160
    )


def test_users_text_stays_text(show):
    result, html = reported("odd names")
    page = show(html)
    drawn = " ".join(page.locator("svg text").all_text_contents())
    assert all(name in drawn for name in ODD[:4])
    assert ODD[4] in page.inner_text("#slider")
    assert (page.locator("script").count(), page.locator("i").count()) == (1, 0)
    assert all(name in repr(result) + result.model.export_text() for name in ODD[:4])


def test_a_notebook_keeps_its_own_styles(show):
    page = show(f"<h1>mine</h1>{RESULTS['score']()._repr_html_()}")
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    assert "ROC AUC" in page.frame_locator("iframe").locator(".headline").inner_text()
