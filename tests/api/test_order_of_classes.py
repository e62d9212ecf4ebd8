"""``score`` shows ordered classes in their order, and never mismatches their columns."""

import json

import numpy as np
import pandas as pd
import pytest

import heldout as h

SIZES = ["small", "medium", "large"]
TRUTH = pd.Series(SIZES * 10, name="size")
ORDERED = TRUTH.astype(pd.CategoricalDtype(SIZES, ordered=True))
PROBA = pd.DataFrame(np.tile(0.1 + 0.7 * np.eye(3), (10, 1)), columns=SIZES)


@pytest.mark.parametrize("argument", ["y_proba", "y_score"])
@pytest.mark.parametrize(
    ("truth", "columns", "classes"),
    [
        (ORDERED, PROBA, SIZES),
        (ORDERED, PROBA[sorted(SIZES)].add_prefix("p_"), SIZES),
        (TRUTH, PROBA, SIZES),
        (ORDERED, PROBA[sorted(SIZES)].to_numpy(), sorted(SIZES)),
    ],
)
def test_named_columns_keep_the_order(argument, truth, columns, classes):
    result = h.score(truth, **{argument: columns}, metric="accuracy")
    assert result.to_dict()["classes"] == classes
    assert result.selected.estimate == 1


def test_the_command_takes_the_order_of_the_columns(cli):
    PROBA.assign(size=TRUTH).to_csv("p.csv", index=False)
    ran = cli("score", "p.csv", "--target", "size", "--proba", ",".join(SIZES), "--json")
    assert json.loads(ran.stdout)["classes"] == SIZES
