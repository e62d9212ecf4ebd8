"""A stored summary is read back as it was, or refused with a message."""

import json
import shutil
from pathlib import Path

import pytest
from samples import customers

import heldout as h
from heldout.report.content import page_of
from heldout.report.slider import slider_of
from heldout.run import run

SAVED = Path(__file__).parents[1] / "saved" / "format-1"
RUNS = ["tree-run", "linear-run", "score-run", "tree-run/test", "diagnosis"]
MISSING = object()


def stored(folder):
    return json.loads((folder / "result.json").read_text())


def paths_in(value, path=()):
    """Yield the path of every key, and of the first item of every list."""
    if isinstance(value, dict):
        children = value.items()
    elif isinstance(value, list):
        children = enumerate(value[:1])
    else:
        return
    for key, child in children:
        yield (*path, key)
        yield from paths_in(child, (*path, key))


def edited(data, path, value):
    data = parent = json.loads(json.dumps(data))
    for key in path[:-1]:
        parent = parent[key]
    if value is MISSING:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return data


def load_edited(folder, data, path, value):
    (folder / "result.json").write_text(json.dumps(edited(data, path, value)))
    return h.load(folder)


@pytest.mark.parametrize("name", RUNS)
def test_saving_a_run_of_format_1_writes_the_latest_with_the_same_summary(name, tmp_path):
    old = stored(SAVED / name)
    new = stored(h.load(SAVED / name).save(tmp_path))
    assert (old.pop("format"), new["format"]) == (1, 3)
    old.pop("stored_model", None)
    if old.get("tree"):
        assert new["tree"].pop("leaves_grown") == max(old["tree"]["path"]["leaves"])
    for row in new.get("bias_variance", []):
        assert row.pop("throws") == []
    assert {key: new[key] for key in old} == old
    assert str(h.load(tmp_path)) == str(h.load(SAVED / name))


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize(
    "value", [MISSING, None, "other", []], ids=["gone", "null", "text", "list"]
)
def test_any_edit_gives_a_report_or_a_message(name, value, tmp_path):
    data = stored(SAVED / name)
    failures = {}
    for path in paths_in(data):
        try:
            page_of(load_edited(tmp_path, data, path, value)._summary, whole=True)
        except h.InputError:
            pass
        except Exception as error:
            failures[path] = repr(error)
    assert failures == {}


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["scores"], MISSING, "missing required field `scores`"),
        (["scores", 0, "estimate"], "high", r"got `str` - at `\$.scores\[0\].estimate`"),
        (["best"], "forest", '`best` is "forest", which is not among `models`'),
        (["metric"], "mae", '`scores` lacks the "mae"'),
        (["pos_label"], "maybe", "not one of `classes`"),
        (["confusion", 0], MISSING, "a row and a column for each class"),
        (["tables", "roc", "lower", 0], MISSING, "differ in length"),
        (["stored_model"], MISSING, "does not say where the model is"),
        (["tree", "top"], {}, "`tree.top` is no tree"),
    ],
)
def test_the_message_names_the_damage(path, value, message, tmp_path):
    with pytest.raises(h.InputError, match=f"is damaged.*{message}"):
        load_edited(tmp_path, stored(SAVED / "tree-run"), path, value)


@pytest.mark.parametrize(
    ("path", "value"),
    [(["rows"], 3), (["classes"], ["maybe", "yes"]), (["models", 0, "name"], "other")],
)
def test_predictions_that_do_not_fit_the_summary_are_refused(path, value, tmp_path):
    folder = shutil.copytree(SAVED / "tree-run", tmp_path / "run")
    with pytest.raises(h.InputError, match="damaged"):
        load_edited(folder, stored(folder), path, value).predictions()


def test_the_answer_is_given_without_making_the_summary(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(run, "summarise_result")
        result = h.evaluate("stump", customers(), "churn", cv=3)
        answer = (result.best, result.selected, result.findings)
        assert len(result.model.predict(customers())) == 160
    assert answer == (result._summary.best, result._summary.selected, result._summary.findings)


@pytest.mark.slow
def test_any_edit_of_an_explanation_gives_a_report_or_a_message(tmp_path):
    model = h.Prepared("linear", select=4, select_by="forward", reduce=3)
    data = stored(h.evaluate(model, customers(), "churn", cv=2).save(tmp_path))
    failures = {}
    for path in paths_in(data["explanation"], ("explanation",)):
        for value in (MISSING, None, "other", [], 0):
            try:
                result = load_edited(tmp_path, data, path, value)
                page_of(result._summary, whole=True)
                for kind in ("importance", "effects", "coefficients", "components", "selection"):
                    result.table(kind)
            except h.InputError:
                pass
            except Exception as error:
                failures[path, str(value)] = repr(error)
    assert failures == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    "value", [MISSING, None, "other", [], 0], ids=["gone", "null", "text", "list", "zero"]
)
def test_any_edit_of_what_format_2_added_gives_a_report_or_a_message(value, tmp_path):
    data = stored(SAVED.with_name("format-2") / "run")
    added = data.keys() - stored(SAVED / "tree-run").keys() - {"explanation", "files"}
    for path in paths_in({key: data[key] for key in added | {"worst_rows"}}):
        try:
            summary = load_edited(tmp_path, data, path, value)._summary
        except h.InputError:
            continue
        assert page_of(summary, whole=True).headline and slider_of(summary)
