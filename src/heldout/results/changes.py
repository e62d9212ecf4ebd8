"""What differs between two runs, in words."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from heldout.analyses.set_up import setting_text
from heldout.analyses.summary import EvaluationSummary
from heldout.errors import quoted, series
from heldout.results.run import Run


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
