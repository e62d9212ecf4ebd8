"""Setting the chosen models of two runs side by side, on the splits that both have."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, special

from heldout.data.splits import Splits
from heldout.errors import InputError, count
from heldout.inference.differences import Difference, difference
from heldout.inference.statistic import Statistic
from heldout.inference.study import Study
from heldout.tasks.target import Predicted, in_classes_of

FIRST, SECOND = "first", "second"
LEVELS_TO_SEARCH = 1e-9, 1 - 1e-12


def paired_study(first: Study, first_model: str, second: Study, second_model: str) -> Study:
    """Return a study of ``FIRST`` and ``SECOND``, or raise ``InputError`` with a clause."""
    _check_same_rows(first, second)
    own, others = _numbers_by_rows(first.splits), _numbers_by_rows(second.splits)
    if not (own.keys() <= others.keys() or others.keys() <= own.keys()):
        splits = first.splits.description, second.splits.description
        how = "by another seed" if splits[0] == splits[1] else f"by {splits[0]} and by {splits[1]}"
        raise InputError(
            f"their rows were split differently, {how}. Run both with the same --cv and --seed"
        )
    _check_same_roles(first, second)
    numbers = [(j, others[key]) for key, j in own.items() if key in others]
    outcomes = {}
    for side, (study, model) in enumerate([(first, first_model), (second, second_model)]):
        starts = study.splits.starts
        places = np.concatenate([np.arange(starts[j[side]], starts[j[side] + 1]) for j in numbers])
        held_out = study.outcomes[model].held_out.take(places)
        outcomes[(FIRST, SECOND)[side]] = study.outcomes[model].with_only(
            in_classes_of(first.target, held_out, study.target)
        )
    shared = replace(first.splits.take([j for j, _ in numbers]), estimate="oob")
    n_features = max(first.n_features, second.n_features)
    return replace(first, splits=shared, outcomes=outcomes, n_features=n_features)


def corrected_difference(
    first: Statistic, second: Statistic, optimism: tuple[float, float], level: float
) -> Difference:
    """Return the first less the second, each without what it gained by being chosen.

    As for one score, the corrections' squares join the variance. The p-value is the level at which
    the interval reaches zero.
    """

    def at(level: float) -> Difference:
        gap, doubt = difference(first, second, level, plain=False), np.hypot(*optimism)
        if not doubt:
            return gap
        middle = gap.estimate - optimism[0] + optimism[1]
        doubt *= -special.ndtri((1 - level) / 2)
        below, above = np.hypot([gap.estimate - gap.lower, gap.upper - gap.estimate], doubt)
        return replace(gap, estimate=middle, lower=middle - below, upper=middle + above)

    def clearance(level: float) -> float:
        gap = at(level)
        return float(np.nan_to_num(max(gap.lower, -gap.upper)))

    if not any(optimism):
        return at(level)
    low, high = LEVELS_TO_SEARCH
    reaches_zero = low if clearance(low) <= 0 else high
    if clearance(low) > 0 > clearance(high):
        reaches_zero = optimize.brentq(clearance, low, high, xtol=1e-12)
    return replace(at(level), p_value=1 - reaches_zero)


def _numbers_by_rows(splits: Splits) -> dict[tuple[bytes, int], int]:
    """Number the splits by the rows that they hold out, and by how often those have come before."""
    numbers: dict[tuple[bytes, int], int] = {}
    seen: Counter[bytes] = Counter()
    for j in range(len(splits)):
        rows = splits.test(j).astype(np.int64).tobytes()
        numbers[rows, seen[rows]] = j
        seen[rows] += 1
    return numbers


def _check_same_rows(first: Study, second: Study) -> None:
    sizes = first.splits.n_rows, second.splits.n_rows
    if sizes[0] != sizes[1]:
        raise InputError(f"one has {count(sizes[0], 'row')}, and the other {sizes[1]:,}")
    tasks = first.target.task.name, second.target.task.name
    if tasks[0] != tasks[1]:
        raise InputError(f"one is of {tasks[0]}, and the other of {tasks[1]}")
    if set(first.target.class_names) != set(second.target.class_names):
        raise InputError("their targets have different classes")
    if first.target.task.has_order and first.target.class_names != second.target.class_names:
        raise InputError("their classes are in different orders")
    if first.target.horizon != second.target.horizon:
        raise InputError("their horizons differ")
    if first.target.top not in (None, second.target.top):
        raise InputError("their budgets differ")
    rows = np.intersect1d(first.splits.tested, second.splits.tested)
    own, as_given = first.target.values[rows], Predicted(second.target.values[rows])
    other = np.asarray(in_classes_of(first.target, as_given, second.target).pred)
    differs, of_second = ~np.isclose(own, other, rtol=1e-12, atol=0), second.target.by_row
    outlooks = first.target.outlook, second.target.outlook
    ours, theirs = (None if each is None else each[rows].tolist() for each in outlooks)
    if ours != theirs:
        raise InputError("their series, histories, horizons, seasons or gaps differ")
    for name in first.target.by_row.keys() ^ of_second.keys():
        raise InputError(f"only one of them declares an {name}")
    for name in of_second.keys() - {"values"}:
        differs |= first.target.by_row[name][rows] != of_second[name][rows]
    if n_differing := int(differs.sum()):
        raise InputError(
            f"their targets differ in {count(n_differing, 'row')}, so these are other rows, or "
            "the same in another order"
        )


def _check_same_roles(first: Study, second: Study) -> None:
    rows = np.intersect1d(first.splits.tested, second.splits.tested)
    for name in ("weights", "groups", "time"):
        own, other = (getattr(study.roles.take(rows), name) for study in (first, second))
        if (own is None) != (other is None):
            raise InputError(f"only one of them declares {name}")
        if own is not None and name == "weights":
            is_same = np.allclose(own, other)
        elif own is not None:
            is_same = np.array_equal(pd.factorize(own)[0], pd.factorize(other)[0])
        if own is not None and not is_same:
            raise InputError(f"they declare different {name}")
