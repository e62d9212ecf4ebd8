"""The methods section, which says what ran in the words of a paper."""

from collections.abc import Iterator
from math import isnan

from heldout.analyses.algorithms import algorithm, fitted_steps
from heldout.analyses.importance import importances_in
from heldout.analyses.page import Section
from heldout.analyses.set_up import budget_text, costs_text
from heldout.analyses.summary import (
    DiagnosisSummary,
    EvaluationSummary,
    FinalTestSummary,
    ResultSummary,
    Summary,
)
from heldout.analyses.thresholds import threshold_text
from heldout.digits import metric_name, percent
from heldout.errors import count, quote, series
from heldout.inference.scores import Method
from heldout.inference.study import LAST_SEASON, LAST_VALUE
from heldout.tasks.target import spelling

INTERVAL_SOURCES: dict[str, str] = {
    Method.CORRECTED_T: "the corrected resampled t of Nadeau and Bengio (2003)",
    Method.DELONG: "the method of DeLong, DeLong and Clarke-Pearson (1988)",
    Method.WILSON: "Wilson's (1927) method",
}


def methods(summary: ResultSummary | DiagnosisSummary) -> Section:
    paragraphs = [
        [_design(summary), *_declared(summary), *_missing_values(summary)],
        list(_models(summary)),
        list(_analysis(summary)),
        [_warnings(summary), _software(summary)],
    ]
    text = [" ".join(sentences) for sentences in paragraphs if sentences]
    if summary.command is None:
        return Section("Methods", text=text)
    return Section("Methods", text=[*text, "To reproduce it:"], listing=[summary.command])


def _models(summary: ResultSummary | DiagnosisSummary) -> Iterator[str]:
    if isinstance(summary, EvaluationSummary) and summary.updated_from is not None:
        yield (
            f"The model {summary.updated_from} was fitted on other rows. Within each split, its "
            "intercept and then its slope were recalibrated where a likelihood ratio test at 5% "
            "supported that (Vergouwe and others, 2017)."
        )
    elif isinstance(summary, EvaluationSummary | DiagnosisSummary):
        named = [f"{algorithm(each, summary)} ({name})" for name, each in summary.recipes.items()]
        yield f"The {'models were' if len(named) > 1 else 'model was'} {series(named, limit=30)}."
        yield from fitted_steps(summary.recipes, summary.roles)
    if "forecast" in summary.bound_task.analyses:
        yield "The baseline was each series' mean up to the origin."
    elif summary.kind != "score":
        yield (
            "The baseline ignored the features: it was the constant prediction, or the guess, that "
            "suited the metric best."
        )
    if isinstance(summary, ResultSummary) and LAST_VALUE in summary.ranked_scores():
        yield "A second baseline repeated the last target that was known."
    if isinstance(summary, ResultSummary) and LAST_SEASON in summary.ranked_scores():
        yield "A third repeated the last season."


def _analysis(summary: ResultSummary | DiagnosisSummary) -> Iterator[str]:
    if isinstance(summary, DiagnosisSummary):
        yield (
            f"Bias and variance came from {summary.rounds} bootstrap samples of the training "
            "rows, scored on rows that were not drawn."
        )
        if summary.trials:
            yield "Each remedy was fitted on the same splits, and judged by Bonferroni's rule."
    else:
        yield from _inference(summary)
        yield from _study(summary)
        yield from _calibration(summary)
    if importances_in(summary)[0]:
        yield (
            "A column's importance is the change in the held-out score when it is shuffled "
            "(Breiman, 2001), with a paired interval."
        )


def _study(summary: ResultSummary) -> Iterator[str]:
    if summary.primary is not None:
        yield (
            f"The primary model, {summary.primary}, was named beforehand, and comparisons with it "
            "were adjusted by Bonferroni's rule."
        )
    if summary.top is not None:
        yield (
            f"The budget was {budget_text(summary)}, taken among the held-out rows that one model "
            "ranked together. Ties at its end were shared evenly."
        )
    if summary.added:
        names = series(dict.fromkeys(row.against for row in summary.added))
        yield (
            f"The model was compared with {names} on the same rows, by paired differences that "
            "allow for any choice of model."
        )
    if summary.gaps:
        yield (
            "Gaps between subgroups are against the largest, with Newcombe's (1998) intervals at "
            "Bonferroni's level for all of them."
        )
    if summary.sites is not None and not isnan(summary.sites.new.estimate):
        yield (
            "The range for a new group is the predictive interval of a normal model of random "
            "effects, with a half-Cauchy prior on their spread (Gelman, 2006)."
        )


def _calibration(summary: ResultSummary) -> Iterator[str]:
    if summary.threshold is not None:
        yield f"A row was called positive {threshold_text(summary)}."
    if any(curves.calibration for curves in summary.class_curves):
        line = " and by Cox's (1958) slope and intercept" if summary.tables.calibration_line else ""
        yield f"Calibration was judged by a kernel-smoothed curve{line}."


def _missing_values(summary: Summary) -> Iterator[str]:
    described = summary.data if isinstance(summary, ResultSummary) else []
    features = [column for column in described if column.role == "feature"]
    if not features:
        return
    gaps = [column.missing for column in features if column.missing]
    subject = "features" if len(features) == summary.features else "features that were counted"
    if not gaps:
        yield f"None of the {subject} had missing values."
        return
    yield (
        f"Values were missing in {len(gaps):,} of the {len(features):,} {subject}, in up to "
        f"{count(max(gaps), 'row')} ({max(gaps) / summary.rows:.1%}). No row was left out for "
        "that, and a model with no imputation took the gaps as they were."
    )


def _warnings(summary: Summary) -> str:
    """List the findings that a reader of the results must know of."""
    serious = [
        f"{finding.message.rstrip('.')} ({finding.severity} {finding.code})."
        for finding in summary.findings
        if finding.severity != "note"
    ]
    sentences = ["The automatic checks gave no warning."]
    if serious:
        sentences = ["The automatic checks found the following.", *serious]
    if summary.muted:
        sentences.append(f"These checks were muted: {series(summary.muted, limit=40)}.")
    return " ".join(sentences)


def _design(summary: Summary) -> str:
    rows = count(summary.rows, "row")
    target, metric = quote(summary.target), metric_name(summary.metric)
    if isinstance(summary, EvaluationSummary | DiagnosisSummary):
        return (
            f"We evaluated {count(len(summary.recipes), 'model')} at predicting {target} from "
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
    if summary.horizon is not None and summary.period is not None:
        horizon = count(int(summary.horizon), summary.period)
        yield f"Each series was forecast up to {horizon} ahead, from a rolling origin."
    yield from summary.bound_task.methods()
    if summary.pos_label is not None:
        yield f"The positive class was {quote(spelling(summary.pos_label))}{_events(summary)}."
    if summary.costs is not None:
        yield f"The costs were {costs_text(summary)}."
    if summary.roles.groups is not None:
        yield f"The {summary.splits.units:,} groups tested were the independent units."
    if summary.roles.sample_weight is not None:
        yield "Rows were weighted."
    if summary.roles.frequency is not None:
        yield "The data was a table of frequencies, and each case in it counted as a row."


def _events(summary: Summary) -> str:
    described = summary.data if isinstance(summary, ResultSummary) else []
    if not described or (events := described[0].events) is None:
        return ""
    return f", with {count(events, 'event')} ({events / summary.rows:.1%})"


def _inference(summary: ResultSummary) -> Iterator[str]:
    if failed := [model.name for model in summary.models if model.failure]:
        yield f"Fitting failed for {series(failed)}."
    if summary.splits.uses_training_scores:
        yield "Counts, curves and the scores of subgroups are of the out-of-bag predictions alone."
    if summary.blend is not None:
        yield (
            "The weights of a blend came from greedy ensemble selection (Caruana and others, "
            "2004) on its members' held-out predictions for other rows."
        )
    for (n_splits, why), names in summary.dropped().items():
        yield (
            f"After {count(n_splits, 'split')}, we stopped fitting {series(names, limit=30)}, as "
            f"{why}."
        )
    if method := summary.ranked_scores()[summary.best].method:
        source = f"the {method}"
        if method in INTERVAL_SOURCES:
            source = INTERVAL_SOURCES[method]
        elif method.endswith(Method.VARIANCE_WITH_REFITS.partition("}")[2]):
            source += ": it allows for the dependence and the instability of refitted models"
        metric = metric_name(summary.metric)
        yield f"The {percent(summary.level)} interval of the {metric} comes from {source}."
    if summary.next_period is not None:
        yield "The range for one period is the t prediction interval of the past periods' scores."
    if isinstance(summary, FinalTestSummary) and summary.uses > 1:
        yield (
            f"That level is Bonferroni's for the {summary.uses} models that have been scored "
            "on these rows."
        )
    if summary.leader_over_blend():
        yield f"The blend was preferred, since no single model led it by {summary.lead_needed}."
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
    yield from summary.earlier_methods or ()


def _software(summary: Summary) -> str:
    software = series(f"{name} {version}" for name, version in summary.versions.items())
    if summary.kind == "score":
        return f"The software was {software}."
    return f"The software was {software}, with the seed {summary.seed}."
