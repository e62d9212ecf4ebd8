"""A stored tree that was edited is refused with a message, or else is a whole tree."""

import copy
import json
import random

import numpy as np
import pytest
from samples import customers

import heldout as h
from heldout.tree import stored

FRAME = customers(120, 0)
X, Y = FRAME.drop(columns="churn"), FRAME.churn
FITS = {
    "classes": lambda: h.TreeClassifier(
        pruning="none", splits="multiway", max_depth=3, costs={("left", "stayed"): 2}
    ).fit(X, Y),
    "numbers": lambda: h.TreeRegressor(pruning="none", max_depth=3).fit(X, np.arange(120.0) % 7),
    "rules": lambda: h.RuleClassifier(pruning="none", max_depth=3).fit(X, Y),
}
ODD_VALUES = [None, True, -1, 0, 1, 2, 10**9, 10**400, 0.5, 1e300, np.inf, np.nan, "", "x", [], {}]


def places(value):
    """Every container in the data with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def edited(data, rng):
    data = copy.deepcopy(data)
    everywhere = list(places(data))
    container, key = rng.choice(everywhere)
    action = rng.choice(["odd value", "odd value", "value of a like key", "delete", "repeat"])
    if action == "delete":
        del container[key]
    elif action == "repeat" and isinstance(container, list):
        container.append(container[key])
    elif action == "value of a like key":
        alike = [other[key] for other, its_key in everywhere if its_key == key]
        container[key] = copy.deepcopy(rng.choice(alike))
    else:
        container[key] = rng.choice(ODD_VALUES)
    return data


@pytest.mark.parametrize("kind", FITS)
def test_an_edited_tree_is_refused_or_works(kind):
    model = FITS[kind]()
    data, rng, refused = json.loads(model.to_json()), random.Random(0), 0
    for _ in range(400):
        damaged = edited(data, rng)
        try:
            tree, schema = stored.from_data(damaged)
            loaded = type(model).from_json(json.dumps(damaged))
        except h.InputError:
            refused += 1
            continue
        cells = np.random.default_rng(0).choice([np.nan, -1, 0, 1, 2, 50], (40, len(schema.names)))
        assert tree.descend(cells).max() < len(tree.predictions)
        assert loaded.export_text()
        assert loaded.export_sql()
        if kind != "numbers":
            assert tree.proba.sum(axis=1) == pytest.approx(1)
    assert 200 < refused < 400


@pytest.mark.parametrize(
    ("node", "change", "reason"),
    [
        (2, {"parent": 10**9}, "the parent of node 2 must be an earlier node"),
        (1, {"parent": 3}, "the parent of node 1 must be an earlier node"),
        (3, {"parent": 3}, "the parent of node 3 must be an earlier node"),
        (0, {"parent": 4}, "node 0 is the root"),
        (4, {"parent": 0}, "node 4 must come directly after its siblings"),
        (1, {"parent": "0"}, r"Expected `int`, got `str` - at `\$.nodes\[1\].parent`"),
        (1, {"value": [1.0]}, "each value must hold 2 numbers"),
        (1, {"value": [7.0, 7.0]}, "the weights of a node's classes must add up to its rows"),
        (1, {"if": None}, "node 1 has no condition"),
        (1, {"if": {"column": "x9", "missing": False}}, 'it tests the column "x9"'),
        (1, {"if": {"column": "x0", "<=": 9, "missing": False}}, "the branches of node 0"),
    ],
)
def test_the_message_says_what_is_wrong(node, change, reason):
    model = h.TreeClassifier(pruning="none").fit([[0], [1], [2]], [0, 1, 0])
    data = json.loads(model.to_json())
    data["nodes"][node] |= change
    with pytest.raises(h.InputError, match=f"The stored tree is damaged: {reason}"):
        h.TreeClassifier.from_json(json.dumps(data))


def test_a_tree_is_refused_under_the_name_of_another_estimator():
    data = json.loads(FITS["numbers"]().to_json()) | {"estimator": "TreeClassifier", "settings": {}}
    with pytest.raises(h.InputError, match="holds a TreeRegressor"):
        h.TreeClassifier.from_json(json.dumps(data))
