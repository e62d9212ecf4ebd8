"""With depth a tree's bias falls and its variance rises. The true function splits off the noise."""

import numpy as np

import heldout


def wave(X):
    return np.sin(3 * np.asarray(X)[:, 0])


rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (600, 2))
y = wave(X) + rng.normal(0, 0.5, len(X))

tree = heldout.TreeRegressor(pruning="none")
diagnosis = heldout.diagnose(tree, X, y, values=[1, 2, 3, 4, 6, 9, 14], true_function=wave, cv=5)

print(diagnosis.bias_variance().round(3).to_string(index=False))
diagnosis.plot("bias_variance").savefig("bias_against_variance.png")
