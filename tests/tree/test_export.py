import io
import json
import sqlite3

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from samples import customers

import heldout as h

MODELS = [
    h.TreeClassifier(pruning="none"),
    h.TreeClassifier(pruning="pessimistic", splits="multiway", costs={("left", "stayed"): 2}),
    h.TreeRegressor(pruning="none", max_depth=7),
    h.RuleClassifier(),
]


def awkward(rows, seed, towns):
    frame = customers(rows, seed).rename(columns={"plan": 'the "plan"'})
    frame["town"] = np.random.default_rng(seed).choice(towns, rows)
    return frame.drop(columns="churn"), frame.churn


@pytest.fixture(params=MODELS)
def fitted(request):
    X, y = awkward(300, 0, ["L'Aquila", "a, b", "数量", "$5"])
    model = request.param
    return model.fit(
        X, X.age.fillna(0) + y.eq("left") * 30 if isinstance(model, h.TreeRegressor) else y
    )


@pytest.fixture
def new_rows():
    X = awkward(500, 1, ["L'Aquila", "a, b", "数量", "$5", "unseen"])[0]
    return X.mask(np.random.default_rng(0).random(X.shape) < 0.1).astype({"member": "boolean"})


def test_sql_predicts_the_same(fitted, new_rows):
    database = sqlite3.connect(":memory:")
    new_rows.to_sql("rows", database)
    said = [row[0] for row in database.execute(f"SELECT {fitted.export_sql()} FROM rows")]
    assert said == pytest.approx(fitted.predict(new_rows).tolist())


def test_json_loads_back(fitted, new_rows):
    loaded = type(fitted).from_json(fitted.to_json())
    assert loaded.predict(new_rows).tolist() == fitted.predict(new_rows).tolist()
    assert (loaded.to_json(), loaded.get_params()) == (fitted.to_json(), fitted.get_params())


def test_the_rules_cover_the_rows_once_and_explain_them(fitted, new_rows):
    rules = fitted.rules()
    assert (len(rules), rules.coverage.sum()) == (fitted.get_n_leaves(), pytest.approx(1))
    if not isinstance(fitted, h.TreeRegressor):
        for (_, row), said in zip(new_rows[:30].iterrows(), fitted.predict(new_rows), strict=False):
            assert fitted.explain(row).splitlines()[-1].startswith(f"so: {said} (")


def test_text_rules_dot_and_explanation_of_a_small_tree():
    X = pd.DataFrame({"size": [1, 2, 3, 4, 5, 6], "a\\b": ['x"', 'x"', 'x"', 'x"', "y", 'x"']})
    model = h.TreeClassifier(pruning="none").fit(X, list("nnnpnp"))
    assert model.export_text().splitlines() == [
        "size <= 3.5: n (3 rows, 100% right)",
        "size > 3.5 (3 rows)",
        '|   a\\b = "x""": p (2 rows, 100% right)',
        "|   a\\b = y: n (1 row, 100% right)",
    ]
    assert model.rules().rule[2] == "size > 3.5 and a\\b = y"
    assert '2 [label="a\\\\b\\n3 rows"];' in model.export_dot()
    assert model.explain({"size": 9, "a\\b": "new"}).splitlines() == [
        "size > 3.5 (3 rows)",
        "a\\b has a value that no training row here had",
        "so: p (3 rows, 67% right)",
    ]


def test_rules_lose_the_conditions_that_they_do_not_need():
    X = pd.DataFrame(np.random.default_rng(0).random((400, 4)) < 0.5, columns=list("abcd"))
    rules = h.RuleClassifier().fit(X, (X.a & X.b) | (X.c & X.d)).rules()
    positive = {frozenset(rule.split(" and ")) for rule in rules.rule[rules.prediction]}
    assert positive == {frozenset({"a = True", "b = True"}), frozenset({"c = True", "d = True"})}
    assert (rules.rule.iloc[-1], rules.accuracy.min()) == ("always", 1)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_labels_of_a_drawn_tree_neither_overlap_nor_leave_the_figure():
    figure = MODELS[0].fit(*awkward(300, 0, ["$5 to $10", "a long name " * 5])).plot(max_leaves=30)
    FigureCanvasAgg(figure).print_png(io.BytesIO())
    boxes = [text.get_window_extent() for text in figure.axes[0].texts]
    assert len(boxes) == 2 * 58 + 2 * 30
    assert all(box.count_overlaps(boxes) == 1 and box.x1 <= figure.bbox.x1 for box in boxes)


def test_damaged_json_is_refused():
    stored = json.loads(h.TreeClassifier(pruning="none").fit([[0], [1], [2]], [0, 1, 0]).to_json())
    for damage in ({"nodes": stored["nodes"][:-1]}, {"format": 2}, {"estimator": "TreeRegressor"}):
        with pytest.raises(h.InputError, match="no stored TreeClassifier"):
            h.TreeClassifier.from_json(json.dumps(stored | damage))


@pytest.mark.slow
def test_the_command_prints_the_tree_and_sets_methods_side_by_side(cli):
    customers().to_csv("customers.csv", index=False)
    words = ["tree", "customers.csv", "--target", "churn", "--cv", "3", "--jobs", "1"]
    printed = cli(*words, "--out", "one").stdout
    assert h.load("one").model.export_text().splitlines()[0] in printed
    summary = json.loads(cli(*words, "--pruning", "all", "--json").stdout)
    leaves = {
        model["name"]: [fit["leaves"] for fit in model["fits"]] for model in summary["models"]
    }
    assert len(leaves) == 9
    assert min(leaves["none"]) > max(leaves["mdl"])
    assert "else:" in cli(*words, "--rules").stdout
