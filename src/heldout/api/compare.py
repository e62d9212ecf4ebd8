"""The chosen model of one run against those of others on the same rows, and what differs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from heldout.analyses.set_up import setting_text
from heldout.analyses.summary import EvaluationSummary
from heldout.api.promised import optimism_in
from heldout.digits import metric_name
from heldout.errors import InputError, count, quote, quoted, series
from heldout.inference.comparison import EachAgainstOne, compare, with_verdicts
from heldout.inference.scoreboard import Judging, Scoreboard
from heldout.inference.scores import Comparison
from heldout.inference.two_runs import FIRST, SECOND, corrected_difference, paired_study
from heldout.plain_data import FORMAT
from heldout.report.comparison import ComparedRun, ComparisonSummary
from heldout.run.run import Run
from heldout.tasks.catalogue import find_measure
from heldout.tasks.metrics.custom import Metric
from heldout.tasks.metrics.measure import Measure

NamedRun = tuple[str, Run]


def compare_within(run: Run, metric: str | Metric) -> tuple[list[Comparison], int]:
    """Compare a run's other models with its chosen one, in any metric. Also return its sign."""
    summary, measure = run.summary, find_measure(metric, run.study.target)
    board = Scoreboard(
        run.study, measure, Judging(summary.level, summary.seed, primary=summary.primary)
    )
    if why := board.statistic(run.best).undefined:
        raise InputError(f"The {metric_name(measure.name)} of {quote(run.best)} is {why}.")
    others = (name for name in board.ranking if name != run.best)
    rows = [
        compare(board, name, run.best) for name in others if not board.statistic(name).undefined
    ]
    return rows, measure.sign


def compare_runs(
    runs: Sequence[NamedRun], margin: float | None, metric: str | Metric | None = None
) -> ComparisonSummary:
    """Compare the first with each of the others, by its own costs and positive class."""
    (name, first), *others = runs
    measure = first.measure if metric is None else find_measure(metric, first.study.target)
    level, family = first.summary.level, EachAgainstOne(len(others))
    boards = [_paired_board(runs[0], other, measure) for other in others]
    compared, comparisons, notes = [_compared(runs[0], boards[0], FIRST, [])], [], []
    for (other_name, other), board in zip(others, boards, strict=True):
        optimism = (
            optimism_in(first.summary, measure.name),
            optimism_in(other.summary, measure.name),
        )
        statistics = board.statistic(FIRST), board.statistic(SECOND)
        gap = corrected_difference(*statistics, optimism, family.level_of_each(level))
        ends, p_value = (gap.estimate, gap.lower, gap.upper), family.adjusted(gap.p_value)
        comparisons.append(Comparison(name, other_name, *ends, p_value, "cannot tell", gap.method))
        changes = list(changes_between(first, other))
        compared.append(_compared((other_name, other), board, SECOND, changes))
        if len(first.study.splits) != len(other.study.splits):
            shared = count(len(board.study.splits), "split")
            notes.append(f"{name} and {other_name} are compared on the {shared} that both have.")
    if any(run.summary.chosen_from > 1 for _, run in runs):
        notes.append("Each score is corrected for its model's having been chosen within its run.")
    if any(run.summary.splits.uses_training_scores for _, run in runs):
        notes.append("The scores are out of bag, and do not use the training score.")
    return ComparisonSummary(
        format=FORMAT,
        kind="compare",
        metric=measure.name,
        greater_is_better=measure.greater_is_better,
        level=level,
        margin=margin,
        rows=first.summary.rows,
        runs=compared,
        comparisons=with_verdicts(comparisons, measure.sign, level, margin),
        notes=notes,
    )


def _paired_board(first: NamedRun, second: NamedRun, measure: Measure) -> Scoreboard:
    (_, own), (_, other) = first, second
    try:
        study = paired_study(own.study, own.best, other.study, other.best)
        _check_same_index(own, other, study.splits.tested)
    except InputError as error:
        raise InputError(
            f"{quote(first[0], 200)} and {quote(second[0], 200)} cannot be paired: {error}."
        ) from None
    board = Scoreboard(study, measure, Judging(own.summary.level, own.summary.seed))
    for side, (name, _) in ((FIRST, first), (SECOND, second)):
        if why := board.statistic(side).undefined:
            raise InputError(f"The {metric_name(measure.name)} of {quote(name, 200)} is {why}.")
    return board


def _check_same_index(first: Run, second: Run, rows: np.ndarray) -> None:
    """Rows that are only numbered may be any other run's."""
    own, other = (run.row_names.index.to_flat_index()[rows] for run in (first, second))
    is_numbered = own.equals(pd.Index(rows)) or other.equals(pd.Index(rows))
    if not (is_numbered or own.equals(other) or own.map(str).equals(other.map(str))):
        raise InputError("their rows have different labels in the index")


def _compared(named: NamedRun, board: Scoreboard, side: str, changes: list[str]) -> ComparedRun:
    name, run = named
    estimate = board.measure.shown(board.statistic(side).estimate)
    estimate -= optimism_in(run.summary, board.measure.name)
    return ComparedRun(name, run.best, estimate, changes, run.summary.errors)


def changes_between(first: Run, second: Run) -> Iterator[str]:
    """Yield each way in which the first differs from the second."""
    own, other = first.summary, second.summary
    if own.id == other.id:
        yield "nothing: they are the same run"
        return
    yield from _differing({"model": own.best}, {"model": other.best})
    candidates = ([each.name for each in run.models if each.candidate] for run in (own, other))
    if max(own.chosen_from, other.chosen_from) > 1:
        yield from _added_and_removed("candidates", *candidates)
    if isinstance(own, EvaluationSummary) and isinstance(other, EvaluationSummary):
        yield from _of_features(first, second)
        if own.best == other.best:
            yield from _differing(_settings(own), _settings(other))
    facts = (
        {"metric": run.metric, "positive class": run.pos_label, "costs": run.costs} | run.versions
        for run in (own, other)
    )
    yield from _differing(*facts)


def _of_features(first: Run, second: Run) -> Iterator[str]:
    own, other = first.profile, second.profile
    assert own is not None and other is not None
    yield from _added_and_removed("columns", _offered(first), _offered(second))
    if not own.kinds and not other.kinds:
        yield from _differing(*({"features": run.summary.features} for run in (first, second)))
    both = [name for name in own.histograms if name in other.histograms]
    if changed := [name for name in both if own.histograms[name] != other.histograms[name]]:
        yield f"other values in {quoted(changed)}"
    elif own.compared == other.compared and not np.array_equal(own.rows, other.rows):
        yield "other values in some cells"


def _offered(run: Run) -> list[str]:
    """Name the columns that the chosen model was given. The model itself is not loaded."""
    assert run.profile is not None
    return run.profile.features or list(run.profile.kinds)


def _settings(summary: EvaluationSummary) -> dict[str, Any]:
    """Return the plain settings of the chosen model, as they were given and as they were tuned."""
    settings: dict[str, Any] = {}
    recipe = summary.recipes.get(summary.best)
    while isinstance(recipe, dict):
        plain = {name: each for name, each in recipe.items() if not isinstance(each, dict | list)}
        settings |= {name: each for name, each in plain.items() if name != "class"}
        steps = recipe.get("steps") or [[None, None]]
        recipe = recipe.get("model") or recipe.get("estimator") or steps[-1][1]
    if summary.blend is not None and summary.blend.against_best_single.model == summary.best:
        settings |= {f"weight of {name}": each for name, each in summary.blend.weights.items()}
    return settings | summary.final_settings


def _differing(own: Mapping[str, Any], other: Mapping[str, Any]) -> Iterator[str]:
    for name in {**own, **other}:
        if own.get(name) != other.get(name):
            now, before = (_text(each.get(name)) for each in (own, other))
            yield f"{name}: {now}, against {before}"


def _text(value: Any) -> str:
    return "none" if value is None else setting_text(value)


def _added_and_removed(noun: str, own: list[str], other: list[str]) -> Iterator[str]:
    shared = set(own) & set(other)
    added, removed = ([name for name in names if name not in shared] for names in (own, other))
    parts = [
        f"{verb} {quoted(names)}" for verb, names in (("adds", added), ("lacks", removed)) if names
    ]
    if parts:
        yield f"{noun}: {series(parts)}"
