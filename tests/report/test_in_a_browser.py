import shutil
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pandas as pd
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
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert page.locator("figure svg").count() == page.locator("figcaption").count() >= 2


@pytest.mark.slow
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


def slider_counts(page):
    rows = page.locator("#slider tbody tr").all()
    return {
        row.locator("td").first.inner_text(): [
            float(text.replace(",", "")) for text in row.locator("td span").all_inner_texts()
        ]
        for row in rows
    }


def risks(**options):
    """Most probabilities lie under 0.01, and some at exactly 0.5."""
    rng = np.random.default_rng(0)
    proba = np.append(rng.beta(0.3, 40, 3000), [0.5] * 6 + [0.9] * 6)
    return h.score(rng.random(len(proba)) < proba, y_proba=proba, **options)


DECISIONS = {
    "0.25": lambda: reported("two classes")[0],
    "0.5": lambda: h.evaluate(
        h.TreeClassifier(pruning="none", min_samples_leaf=2),
        *linear(classes=2),
        cv=h.CrossValidation(2, 3),
    ),
    "0.0123": lambda: risks(threshold=0.0123),
    "0.3": lambda: h.score([0, 1, 0, 1], y_proba=[0.1, 0.36, 0.24, 0.9], y_pred=[0, 1, 0, 1]),
    "-": lambda: h.score([0, 1, 0, 1], y_proba=[0.1, 0.36, 0.24, 0.9], y_pred=[1, 1, 0, 0]),
    "tuned": lambda: h.evaluate(h.Tuned("linear", threshold="best"), customers(), "churn", cv=3),
}


@pytest.mark.parametrize("threshold", DECISIONS)
@pytest.mark.slow
def test_the_slider_opens_at_the_confusion_matrix(show, threshold):
    result = DECISIONS[threshold]()
    if threshold == "tuned":
        threshold = f"{result.to_dict()['final_settings']['threshold']:.4g}"
    page, matrix = show(result.to_html()), result.confusion_matrix().round(1)
    expected = [(str(name), row.tolist()) for name, row in matrix.iterrows()]
    slider = page.locator("#slider input")
    assert list(slider_counts(page).items()) == expected
    assert slider.get_attribute("aria-valuetext") == threshold

    slider.fill("0")
    assert float(slider.get_attribute("aria-valuetext")) == result.table("threshold").threshold[0]
    assert list(slider_counts(page).items()) != expected
    page.click("#slider button")
    assert list(slider_counts(page).items()) == expected


def test_the_steps_of_the_slider_follow_the_data():
    table = risks().table("threshold")
    assert -np.diff(table.tp + table.fp).min() <= 0.021 * 3012
    assert set(np.arange(101) / 100) < set(table.threshold)


def saved(page, link):
    with page.expect_download() as download:
        link.click()
    return download.value.path()


@pytest.mark.parametrize("name", ["two classes", "odd names"])
@pytest.mark.slow
def test_a_saved_figure_parses_alone(show, name):
    page = show(reported(name)[1])
    for figure in page.locator("figure").all()[:8]:
        svg = ElementTree.parse(saved(page, figure.locator("a"))).getroot()
        assert svg.tag == "{http://www.w3.org/2000/svg}svg"
        texts = [each.text for each in svg.iter("{http://www.w3.org/2000/svg}text")]
        assert texts == figure.locator("svg text").all_text_contents()
        used = {each.get("{http://www.w3.org/1999/xlink}href") for each in svg.iter()} - {None}
        assert used <= {f"#{each.get('id')}" for each in svg.iter()}


def test_a_saved_table_is_the_one_shown_and_runs_no_formula(show):
    page = show(
        h.score([0, 1, 0, 1], y_pred={"=1+1": [0, 1, 0, 1], "数量": [0, 0, 0, 1]}).to_html()
    )
    assert page.locator("table").count() == page.locator("a[download$='.csv']").count()
    path = saved(page, page.locator("section:has(#leaderboard) a[download$='.csv']"))
    table = pd.read_csv(path, encoding="utf-8-sig")
    assert table[["model", "accuracy"]].to_numpy().tolist() == [["'=1+1", 1.0], ["数量", 0.75]]


def test_the_contents_lead_to_every_section_and_unfold_it(show):
    page = show(reported("two classes")[1])
    page.set_viewport_size({"width": 1400, "height": 800})
    places = page.eval_on_selector_all("nav a", "links => links.map(link => link.hash)")
    assert all(page.locator(place).count() == 1 for place in places)
    assert len(places) == 1 + page.locator("h2, h3").count()
    table = page.locator("details:has(h3:text('Who is in the data')) table")
    assert table.is_hidden()
    page.click("nav >> text=Who is in the data")
    assert table.is_visible()


def test_a_phone_shows_verdicts_and_indents_and_paper_shows_rules(show):
    page = show(reported("odd names")[1])
    verdict = page.locator("td", has_text="chosen").bounding_box()
    assert verdict["x"] + verdict["width"] <= 375
    deepest = page.locator("pre span[style='--depth: 2']").first
    assert deepest.is_hidden()
    page.emulate_media(media="print")
    assert deepest.evaluate("line => line.checkVisibility()")
    assert deepest.evaluate("line => parseFloat(getComputedStyle(line).paddingLeft)") > 30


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
