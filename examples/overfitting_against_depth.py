"""A deeper tree always fits its training rows better, and past some depth new rows worse."""

from sklearn.datasets import make_classification

import heldout

X, y = make_classification(1_000, 10, n_informative=4, flip_y=0.25, random_state=0)
tree = heldout.TreeClassifier(pruning="none")
diagnosis = heldout.diagnose(tree, X, y, values=range(1, 16), metric="accuracy", cv=5)

print(diagnosis.complexity_curve().round(3).to_string(index=False))
print(diagnosis.verdict)
diagnosis.plot("complexity_curve").savefig("overfitting_against_depth.png")
