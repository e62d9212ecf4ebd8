"""Bias and variance of an unpruned tree, against mlxtend with scikit-learn's: 100 rounds, one
thread.
"""

from measuring import fastest, table
from mlxtend.evaluate import bias_variance_decomp
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import heldout
from heldout.analyses.diagnosis.bias_variance import decompose
from heldout.data.dataset import read_dataset
from heldout.estimators.base import procedure_of
from heldout.fitting.runner import Runner


def main():
    X, y = make_classification(7_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    training, found = (X[:5_000], y[:5_000]), {}

    def peer():
        found["mlxtend"] = bias_variance_decomp(
            DecisionTreeClassifier(), *training, X[5_000:], y[5_000:], num_rounds=100, random_seed=0
        )[0]

    tree = heldout.TreeClassifier(pruning="none")

    def parts_alone():
        data, _ = read_dataset(*training)
        [parts] = decompose([procedure_of(tree)], data, None, 100, 0, Runner(None, False))
        found["heldout"] = parts.loss

    def diagnosis(**options):
        heldout.diagnose(tree, *training, rounds=100, **options)

    one_split = {"sizes": [1], "cv": heldout.Holdout()}
    cases = {
        "the decomposition alone, one depth": parts_alone,
        "`diagnose` on one split: nine depths, the checks": lambda: diagnosis(**one_split),
        "`diagnose` with its defaults: also both curves on 25 splits": diagnosis,
    }
    slow, *ours = fastest(peer, *cases.values())
    times = dict(zip(cases, ours, strict=True))
    table(
        ["5,000 x 20", "heldout", "mlxtend, one depth", "times faster"],
        ([name, f"{t:.2f} s", f"{slow:.2f} s", f"{slow / t:.1f}"] for name, t in times.items()),
    )
    losses = ", ".join(f"{tool} {loss:.3f}" for tool, loss in found.items())
    print(f"\nThe loss found: {losses}.")


if __name__ == "__main__":
    main()
