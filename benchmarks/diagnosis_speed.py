"""Bias and variance of an unpruned tree, against mlxtend with scikit-learn's: 100 rounds, one
thread.
"""

from measuring import race, table
from mlxtend.evaluate import bias_variance_decomp
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import heldout


def main():
    X, y = make_classification(7_000, 20, n_informative=10, flip_y=0.1, random_state=0)
    training, found = (X[:5_000], y[:5_000]), {}

    def peer():
        found["mlxtend"] = bias_variance_decomp(
            DecisionTreeClassifier(), *training, X[5_000:], y[5_000:], num_rounds=100, random_seed=0
        )[0]

    def ours(**options):
        tree = heldout.TreeClassifier(pruning="none")
        found["heldout"] = (
            heldout.diagnose(tree, *training, rounds=100, **options).bias_variance().loss.iloc[-1]
        )

    least = {"values": [None], "sizes": [1], "cv": heldout.Holdout(), "mute": "all"}
    rows = [race("one depth, one split", lambda: ours(**least), peer)]
    losses = ", ".join(f"{tool} {loss:.3f}" for tool, loss in found.items())
    rows.append(race("the whole diagnosis: nine depths, both curves, the verdict", ours, peer))
    table(["5,000 x 20", "`diagnose`", "mlxtend, one depth", "times faster"], rows)
    print(f"\nThe loss found: {losses}.")


if __name__ == "__main__":
    main()
