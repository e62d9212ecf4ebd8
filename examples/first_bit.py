"""The label is the first of n bits, flipped a quarter of the time, so the best accuracy is 0.75.

A full tree learns every flip. It is right where training and test were both flipped or both not,
which is 0.25² + 0.75² = 0.625 of the time. Pruning finds the one split, once there are enough rows.
"""

import itertools

import numpy as np

import heldout

rng = np.random.default_rng(0)
print("inputs    rows    full  pruned  leaves")
for inputs in range(2, 13, 2):
    X = np.array(list(itertools.product([0, 1], repeat=inputs)))
    runs = []
    for _ in range(20):
        train, test = X[:, 0] ^ (rng.random((2, len(X))) < 0.25)
        full = heldout.TreeClassifier(pruning="none").fit(X, train)
        pruned = heldout.TreeClassifier().fit(X, train)
        runs.append([full.score(X, test), pruned.score(X, test), pruned.get_n_leaves()])
    full, pruned, leaves = np.mean(runs, axis=0)
    print(f"{inputs:6}  {len(X):6}  {full:6.3f}  {pruned:6.3f}  {leaves:6.1f}")
