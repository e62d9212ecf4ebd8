"""The methods paragraph, which says what ran in the words of a paper."""

from collections import defaultdict
from collections.abc import Iterator

from heldout.dataset.target import spelling
from heldout.digits import metric_name, percent
from heldout.errors import count, quote, series
from heldout.report.drivers import importances_in
from heldout.report.page import Section
from heldout.summary.diagnosis import DiagnosisSummary
from heldout.summary.format import Summary
from heldout.summary.recipes import RecipePart, Recipes, recipe_parts
from heldout.summary.result import EvaluationSummary, FinalTestSummary, ResultSummary
from heldout.summary.scores import Method

INTERVAL_SOURCES: dict[str, str] = {
    # Only format 1 has this one.
    "corrected t with a floor": (
        "the corrected resampled t of Nadeau and Bengio (2003), widened by heldout's floor from "
        "the variance over {unit}"
    ),
    Method.CORRECTED_T: "the corrected resampled t of Nadeau and Bengio (2003)",
    Method.DELONG: "the method of DeLong, DeLong and Clarke-Pearson (1988)",
    Method.WILSON: "Wilson's (1927) method",
}


def methods(summary: ResultSummary | DiagnosisSummary) -> Section:
    sentences = [_design(summary), *_declared(summary)]
    if isinstance(summary, EvaluationSummary | DiagnosisSummary):
        sentences += _fitted_steps(summary.recipes)
    if isinstance(summary, DiagnosisSummary):
        sentences.append(
            f"Bias and variance came from {summary.rounds} bootstrap samples of the training "
            "rows, scored on rows that were not drawn."
        )
    else:
        sentences += _inference(summary)
    if importances_in(summary)[0]:
        sentences.append(
            "A column's importance is the change in the held-out score when it is shuffled "
            "(Breiman, 2001), with a paired interval."
        )
    sentences.append(_software(summary))
    paragraph = " ".join(sentences)
    if summary.command is None:
        return Section("Methods", text=[paragraph])
    return Section("Methods", text=[paragraph, "To reproduce it:"], listing=[summary.command])


def _design(summary: Summary) -> str:
    rows = count(summary.rows, "row")
    target, metric = quote(summary.target), metric_name(summary.metric)
    if isinstance(summary, EvaluationSummary | DiagnosisSummary):
        return (
            f"We evaluated {series(summary.recipes, limit=30)} at predicting {target} from "
            f"{count(summary.features, 'feature')} in {rows}, by {metric} under "
            f"{summary.splits.description}."
        )
    if isinstance(summary, FinalTestSummary):
        return (
            f"The model {summary.best}, chosen and fitted beforehand, was scored by {metric} "
            f"in predicting {target} on {rows} given as test data."
        )
    return f"Given predictions of {target} were scored by {metric} on {rows}."


def _declared(summary: Summary) -> Iterator[str]:
    if summary.pos_label is not None:
        yield f"The positive class was {quote(spelling(summary.pos_label))}."
    if summary.roles.groups is not None:
        yield f"The {summary.splits.units:,} groups tested were the independent units."
    if summary.roles.sample_weight is not None:
        yield "Rows were weighted."


def _fitted_steps(recipes: Recipes) -> Iterator[str]:
    models_by_step = defaultdict(list)
    for name, recipe in recipes.items():
        for part in recipe_parts(recipe):
            for step in _steps_of(part):
                models_by_step[step].append(name)
    if models_by_step:
        listed = "; ".join(
            f"{step} for {series(names, limit=30)}" for step, names in models_by_step.items()
        )
        yield f"These steps saw only the training rows of each split: {listed}."


def _steps_of(part: RecipePart) -> Iterator[str]:
    """Describe what an estimator learns from the data, besides its model."""
    if part.own_class == "Prepared":
        yield from _preparation_steps(part)
    elif part.own_class == "Tuned":
        yield from _tuning_steps(part)
    elif part.mixes is not None:
        yield "the choice of weights"
        yield from _tuning_steps(part)
    elif part.stops_early:
        yield "early stopping"
    elif part.own_class is not None and part.pruning != "none":
        yield f"{str(part.pruning).replace('_', '-')} pruning"
    elif part.steps is not None:
        yield "the steps of its pipeline"
    elif part.param_grid is not None or part.param_distributions is not None:
        yield "its own search"


def _preparation_steps(part: RecipePart) -> Iterator[str]:
    yield f"{part.impute} imputation and encoding of categories"
    if part.outliers is not None:
        yield f"outliers ({part.outliers})"
    if part.scale is not None:
        yield f"{part.scale} scaling"
    if part.select_by == "forward":
        yield f"forward selection (keeping {part.select or 'the number with the lowest BIC'})"
    elif part.select is not None:
        yield f"feature selection (keeping {part.select})"
    if part.reduce is not None:
        yield f"reduction (to {part.reduce})"
    if part.resample is not None:
        yield f"class balancing ({part.resample})"


def _tuning_steps(part: RecipePart) -> Iterator[str]:
    if part.tuned_settings:
        splits = f"{part.cv} inner splits" if isinstance(part.cv, int) else "inner validation rows"
        if part.rule == "best":
            criterion = splits
        elif part.rule == "one_se":
            criterion = f"{splits} and the one-standard-error rule"
        else:
            criterion = str(part.rule).upper()
        yield f"tuning of {series(part.tuned_settings)} by {criterion}"
    if part.calibrate:
        yield f"{part.calibrate} calibration"
    if part.threshold == "best" or part.sensitivity:
        yield "the choice of a threshold"


def _inference(summary: ResultSummary) -> Iterator[str]:
    if failed := [model.name for model in summary.models if model.failure]:
        yield f"Fitting failed for {series(failed)}."
    if summary.blend is not None:
        yield (
            "A blend is a weighted mean of the other models' predictions. Its weights came from "
            "greedy ensemble selection (Caruana and others, 2004) on their held-out predictions "
            "for other rows."
        )
    for n_splits, names in summary.dropped().items():
        yield (
            f"After {count(n_splits, 'split')}, we stopped fitting {series(names, limit=30)}, as "
            "clearly worse than the leading model."
        )
    if method := summary.ranked_scores()[summary.best].method:
        source = f"the {method}"
        if method in INTERVAL_SOURCES:
            source = INTERVAL_SOURCES[method].format(unit=summary.splits.unit)
        elif method.endswith(Method.VARIANCE_WITH_REFITS.partition("}")[2]):
            source += ": it allows for the dependence and the instability of refitted models"
        yield f"The {percent(summary.level)} interval of that metric comes from {source}."
    if isinstance(summary, FinalTestSummary) and summary.uses > 1:
        yield (
            f"That level is Bonferroni's for the {summary.uses} models that have been scored "
            "on these rows."
        )
    if summary.leader_over_blend():
        yield "The blend was preferred, since no single model led it by one standard error."
    if summary.chosen_from > 1:
        yield (
            f"The score of {summary.best} was corrected for its being chosen from "
            f"{summary.chosen_from}, by bootstrap bias correction (Tsamardinos, Greasidou and "
            "Borboudakis, 2018)."
        )
    if summary.expected:
        yield (
            "Paired comparisons were adjusted for all pairs of models by Tukey's (1953) method, "
            "and those with a baseline by Bonferroni's."
        )
    elif summary.chosen_from > 1:  # as format 1 has it
        yield "Paired comparisons were adjusted for all pairs by Holm's (1979) method."


def _software(summary: Summary) -> str:
    software = series(f"{name} {version}" for name, version in summary.versions.items())
    if summary.kind == "score":
        return f"The software was {software}."
    return f"The software was {software}, with the seed {summary.seed}."
