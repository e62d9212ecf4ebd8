"""The RMSE and the leaves of ``model_tree`` beside those of ``tree``, on the same splits."""

import numpy as np
import reference_data
from measuring import table
from sklearn import datasets

import heldout


def sets():
    reference = reference_data.find()
    for name in ("cpu.with.vendor", "concrete", "ames", "diamonds"):
        yield name, reference.xy(name)
    yield "diabetes progression", datasets.load_diabetes(return_X_y=True)
    yield "Friedman 2", datasets.make_friedman2(800, noise=100, random_state=0)
    yield "Friedman 3", datasets.make_friedman3(800, noise=0.1, random_state=0)


def main():
    rows, models = [], ["model_tree", "tree"]
    for name, (X, y) in sets():
        result = heldout.evaluate(models, X, y, cv=5, mute="all", progress=False)
        errors = result.scores().query("metric == 'rmse'").set_index("model").estimate
        fits = {each["name"]: each["fits"] for each in result.to_dict()["models"]}
        leaves = [round(np.mean([fit["leaves"] for fit in fits[model]])) for model in models]
        rows.append([name, f"{errors['model_tree'] / errors['tree']:.2f}", *leaves])
    table(["data", "RMSE over the tree's", "leaves", "the tree's"], rows)


if __name__ == "__main__":
    main()
