"""The error and the CPU time of "auto", beside AutoGluon's with five bagged folds.

AutoGluon has its default models but for the networks, and each tool has one thread. It narrows the
versions of other packages, so install it in an environment of its own:

    pip install . "autogluon.tabular[lightgbm,catboost,xgboost]"
"""

import sys
import tempfile
import time

import reference_data
from measuring import table
from model_accuracy import fit_auto, is_regression, mean_error
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

METRICS = {"regression": "root_mean_squared_error", "binary": "roc_auc", "multiclass": "log_loss"}


class AutoGluon:
    """One fit, with the methods of a scikit-learn estimator."""

    def __init__(self, X, y, folder):
        from autogluon.tabular import TabularPredictor

        kind = "regression" if is_regression(y) else "binary" if y.nunique() == 2 else "multiclass"
        self.predictor = TabularPredictor(
            "target",
            kind,
            METRICS[kind],
            tempfile.mkdtemp(dir=folder),
            verbosity=0,
            learner_kwargs={"label_count_threshold": 1},  # or it would leave rare classes out
        ).fit(
            X.assign(target=y),
            num_bag_folds=5,
            num_stack_levels=0,
            num_cpus=1,
            excluded_model_types=["NN_TORCH", "FASTAI"],
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )
        self.classes_ = self.predictor.class_labels

    def predict(self, X):
        return self.predictor.predict(X).to_numpy()

    def predict_proba(self, X):
        return self.predictor.predict_proba(X)[self.classes_].to_numpy()


def error_and_seconds(fit, data):
    started = time.process_time()
    with threadpool_limits(1):
        error = mean_error(fit, *data)
    return error, time.process_time() - started


def of_autogluon(data):
    with tempfile.TemporaryDirectory() as folder:
        return error_and_seconds(lambda X, y: AutoGluon(X, y, folder), data)


def main(*names):
    reference, rows, ratios = reference_data.required(), [], []
    fit_auto(*reference.xy("vote"))  # compiles the kernels
    for name in names or reference.outer_names():
        data = *reference.xy(name), reference.outer_folds(name)
        own, peer = error_and_seconds(fit_auto, data), of_autogluon(data)
        ratios.append([own[0] / peer[0], own[1] / peer[1]])
        rows.append([name, f"{peer[0]:.4g}", f"{peer[1]:.0f} s", *(f"{r:.3f}" for r in ratios[-1])])
    rows.append(["geometric mean", "", "", *(f"{each:.3f}" for each in gmean(ratios))])
    table(["data", "AutoGluon's error", "its CPU time", "auto's error over it", "time"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
