"""The leaves of a short tree give a linear model the interactions that it cannot form itself.

The tree is a step of the model, so it is grown on the training rows of each split alone.
"""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import heldout


class WithLeaf(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.tree_ = heldout.TreeClassifier(max_depth=3).fit(X, y)
        return self

    def transform(self, X):
        return X.assign(leaf=pd.Categorical(self.tree_.apply(X)))


rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(2_000, 5)), columns=list("abcde"))
corner = (X.a > 0) & (X.b > 0)
y = 5 * corner + X.c + X.d - 1 + rng.logistic(size=len(X)) > 0

linear = heldout.Prepared(LogisticRegression())
models = {
    "linear": linear,
    "tree": heldout.TreeClassifier(),
    "linear with leaves": make_pipeline(WithLeaf(), linear),
}
print(heldout.evaluate(models, X, y, cv=5).compare().round(3).to_string(index=False))
