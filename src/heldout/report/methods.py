"""The methods paragraph, from the record of what ran."""

from collections.abc import Iterator
from typing import Any

from heldout.dataset.target import spelling
from heldout.digits import metric_name, percent
from heldout.errors import count, quote, series
from heldout.report.headline import ranked_scores
from heldout.report.page import Section, Summary

INTERVALS = {
    "corrected t with a floor": (
        "the corrected resampled t of Nadeau and Bengio (2003), widened by heldout's floor from "
        "the variance over {unit}"
    ),
    "corrected t": "the corrected resampled t of Nadeau and Bengio (2003)",
    "DeLong": "the method of DeLong, DeLong and Clarke-Pearson (1988)",
    "Wilson": "Wilson's (1927) method",
}
STEPS = {
    "outliers": "outliers ({})",
    "scale": "{} scaling",
    "select": "feature selection (keeping {})",
    "reduce": "reduction (to {})",
    "resample": "class balancing ({})",
}


def methods(summary: Summary) -> Section:
    versions = [f"{name} {version}" for name, version in summary["versions"].items()]
    seed = "" if summary["kind"] == "score" else f", with the seed {summary['seed']}"
    sentences = [
        *_design(summary),
        *_fitting(summary),
        *_inference(summary),
        f"The software was {series(versions)}{seed}.",
    ]
    command = summary.get("command")
    return Section(
        "Methods",
        text=[" ".join(sentences), *["To reproduce it:"] * bool(command)],
        listing=[command] if command else [],
    )


def _design(summary: Summary) -> Iterator[str]:
    rows, splits = count(summary["rows"], "row"), summary["splits"]
    target, metric = quote(summary["target"]), metric_name(summary["metric"])
    if summary["kind"] == "score":
        yield f"Given predictions of {target} were scored by {metric} on {rows}."
    elif summary["kind"] == "test":
        yield (
            f"The model {summary['best']}, chosen and fitted beforehand, was scored by {metric} "
            f"in predicting {target} on {rows} given as test data."
        )
    else:
        models, features = (
            series(summary["recipes"], limit=30),
            count(summary["features"], "feature"),
        )
        yield (
            f"We evaluated {models} at predicting {target} from {features} in {rows}, by {metric} "
            f"under {splits['description']}."
        )
    if summary["pos_label"] is not None:
        yield f"The positive class was {quote(spelling(summary['pos_label']))}."
    if "groups" in summary["roles"]:
        yield f"The {splits['units']:,} groups tested were the independent units."
    if "sample_weight" in summary["roles"]:
        yield "Rows were weighted."


def _fitting(summary: Summary) -> Iterator[str]:
    done: dict[str, list[str]] = {}
    for name, recipe in summary.get("recipes", {}).items():
        for phrase in _phrases(recipe):
            done.setdefault(phrase, []).append(name)
    if done:
        listed = "; ".join(
            f"{phrase} for {series(names, limit=30)}" for phrase, names in done.items()
        )
        yield f"These steps saw only the training rows of each split: {listed}."
    if failed := [model["name"] for model in summary.get("models", ()) if model["failure"]]:
        yield f"Fitting failed for {series(failed)}."


def _phrases(recipe: Any) -> Iterator[str]:
    if isinstance(recipe, list):
        yield from (phrase for part in recipe for phrase in _phrases(part))
    if not isinstance(recipe, dict):
        return
    own = str(recipe.get("class"))
    kind = own.split()[0].rpartition(".")[2] if own.startswith("heldout.") else ""
    if kind == "Prepared":
        yield f"{recipe['impute']} imputation and encoding of categories"
        yield from (
            text.format(recipe[step]) for step, text in STEPS.items() if recipe[step] is not None
        )
    elif kind == "Tuned":
        grids = recipe["grid"] if isinstance(recipe["grid"], list) else [recipe["grid"] or {}]
        if names := dict.fromkeys(path.rpartition("__")[2] for grid in grids for path in grid):
            inner = (
                f"{recipe['cv']} inner splits"
                if isinstance(recipe["cv"], int)
                else "inner validation rows"
            )
            rules = {"best": inner, "one_se": f"{inner} and the one-standard-error rule"}
            yield (
                f"tuning of {series(names)} by {rules.get(recipe['rule'], recipe['rule'].upper())}"
            )
        if recipe["calibrate"]:
            yield f"{recipe['calibrate']} calibration"
        if recipe["threshold"] == "best" or recipe["sensitivity"]:
            yield "the choice of a threshold"
    elif kind == "EarlyStopped":
        yield "early stopping"
    elif kind and recipe.get("pruning", "none") != "none":
        yield f"{recipe['pruning'].replace('_', '-')} pruning"
    elif "steps" in recipe or "param_grid" in recipe or "param_distributions" in recipe:
        yield "the steps of its pipeline" if "steps" in recipe else "its own search"
    yield from _phrases(
        [value for key, value in recipe.items() if key in ("model", "steps", "estimator")]
    )


def _inference(summary: Summary) -> Iterator[str]:
    if summary["kind"] == "diagnose":
        yield (
            f"Bias and variance came from {summary['rounds']} bootstrap samples of the training "
            "rows, scored on rows that were not drawn."
        )
        return
    if method := ranked_scores(summary)[summary["best"]]["method"]:
        source = INTERVALS.get(method, f"the {method}").format(unit=summary["splits"]["unit"])
        yield f"The {percent(summary['level'])} interval of that metric comes from {source}."
    if summary.get("uses", 1) > 1:
        yield (
            f"That level is Bonferroni's for the {summary['uses']} models that have been scored "
            "on these rows."
        )
    if summary["chosen_from"] > 1:
        yield (
            f"The score of {summary['best']} was corrected for its being chosen from "
            f"{summary['chosen_from']}, by bootstrap bias correction (Tsamardinos, Greasidou and "
            "Borboudakis, 2018)."
        )
    if len(summary["comparisons"]) > 1:
        yield "Paired comparisons were adjusted for all pairs by Holm's (1979) method."
