"""Planning the rounds so that a run ends in about the time that it was given.

No fit is ever cut short. Models join one by one, the likeliest to win first, while there is time to
score them. The rest of the time goes to further splits.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heldout.api.compete import (
    Contest,
    first_round,
    rounds_of,
    scoreboard_of,
    still_in_the_running,
    times_to_drop,
)
from heldout.api.plan import Plan
from heldout.data.splits import Splits
from heldout.errors import count, series
from heldout.fitting.blending import can_learn_weights
from heldout.fitting.crossfit import get_ready
from heldout.fitting.jobs import Fit, Workspace
from heldout.fitting.runner import Runner, TimeLimit
from heldout.inference.units import periods_of
from heldout.learners.catalogue import STRONGEST_FIRST
from heldout.seeds import at_most

FEWEST_HELD_OUT = 20
REFIT = 1.3
"""A fit on all rows takes about so many times as long as one on a split."""
CAUTION = 1.5
"""Large fits are slower than small ones suggest, as they outgrow the processor's caches."""
FEWEST_ROWS_TO_GUESS, FEWEST_OUTCOMES_TO_GUESS = 16_000, 1_000_000
"""With fewer training rows, or of those times the classes, a guess at a fit's time would cost
nearly as much as the fit."""
SECONDS_A_CLASS, SECONDS_AN_OUTCOME = 0.008, 1e-6
"""What the scores and the report take, roughly."""


def compete_in_time(plan: Plan, runner: Runner, limit: TimeLimit) -> Contest:
    """Do as ``compete`` does, with the models and the splits that there is time for."""
    schedule = _Schedule(plan, runner, limit)
    schedule.admit_models()
    names = [name for name in plan.procedures if name in schedule.admitted]
    blends = {
        name: blend
        for name, blend in plan.blends.items()
        if len(blend.members.keys() & schedule.seconds.keys()) > 1
    }
    plan = replace(plan, blends=blends)
    schedule.fit_more_splits(plan, names)
    fitted = plan.splits.take(sorted(schedule.order[: schedule.done]))
    if not can_learn_weights(fitted, plan.data.roles):
        plan = replace(plan, blends={})
    board = scoreboard_of(plan, schedule.rounds, names)
    carried_out = replace(
        plan,
        procedures={name: plan.procedures[name] for name in names},
        splits=board.study.splits,
        notes=[*_notes_that_hold(plan, names), *_notes(plan, names, fitted, limit)],
    )
    return Contest(carried_out, board, schedule.rounds)


class _Schedule:
    def __init__(self, plan: Plan, runner: Runner, limit: TimeLimit) -> None:
        self.plan, self.runner, self.limit = plan, runner, limit
        self.rounds = rounds_of(plan)
        self.order = _order_of(plan.splits, plan.seed)
        self.workers = runner.count_workers()
        at_once = min(self.workers, int(np.count_nonzero(plan.splits.repeat == 0)))
        self.done = max(at_once, _fewest_splits(plan, self.order))
        """How many splits each model has been fitted on."""
        self.admitted: list[str] = []
        self.seconds: dict[str, float] = {}
        """What one split takes, for each admitted model that is still being fitted."""

    def admit_models(self) -> None:
        """Fit each model that there is time for on the first splits. At least one is fitted."""
        too_slow: dict[str, float] = {}
        guessing = 0.0
        primary = self.plan.judging.primary
        for name in sorted(self.plan.procedures, key=lambda n: (n != primary, _place_in_line(n))):
            if self.seconds and not self._has_time_for(0):
                break
            if guessing > min(too_slow.values(), default=np.inf) / 3:  # more would cost, not save
                break
            started = time.perf_counter()
            guess = self._guess_seconds(name)
            guessing += time.perf_counter() - started
            if guess and name != primary and not self._has_time_for(guess, is_fitted=False):
                too_slow[name] = guess
            else:
                self._admit(name)
        for name in sorted(too_slow, key=too_slow.__getitem__):
            if not self.seconds:
                self._admit(name)

    def fit_more_splits(self, plan: Plan, names: list[str]) -> None:
        looks, runner = times_to_drop(plan), self.runner.doing("Fitting more splits")
        while self.seconds:
            if self.done in looks:
                survivors = still_in_the_running(plan, self.rounds, names)
                self.seconds = {name: t for name, t in self.seconds.items() if name in survivors}
            later_looks = [look for look in looks if look > self.done]
            end = min([self._last_affordable_split(), *later_looks])
            if end <= self.done:
                return
            self.rounds.fit(list(self.seconds), self.order[self.done : end], runner)
            self.done = end
            for name in self.rounds.failures:
                self.seconds.pop(name, None)

    def _admit(self, name: str) -> None:
        self.rounds.fit([name], self.order[: self.done], self.runner.doing(f"Fitting {name}"))
        if name in self.rounds.failures:
            self.admitted.append(name)
            return
        seconds = self.rounds.seconds_a_split(name)
        if not self.seconds or self._has_time_for(seconds):
            self.admitted.append(name)
            self.seconds[name] = seconds

    def _has_time_for(self, seconds: float, *, is_fitted: bool = True) -> bool:
        """Whether one more model, that takes so long on a split, leaves time for a first round.

        Splits that the user has named all count as the first round.
        """
        splits = self.plan.splits
        wanted = first_round(splits) if "cv" in self.plan.assumed else len(splits)
        wanted = max(wanted, self.done)
        all_seconds = [*self.seconds.values(), seconds]
        needed = sum(all_seconds) * (wanted - self.done) / self.workers
        if not is_fitted:
            needed += seconds
        return needed + self._seconds_to_refit(all_seconds) < self._left_for_fits()

    def _left_for_fits(self) -> float:
        data = self.plan.data
        a_class = SECONDS_A_CLASS + SECONDS_AN_OUTCOME * len(data)
        return self.limit.left_for_fits(a_class * (2 + data.target.n_classes))

    def _seconds_to_refit(self, seconds: list[float]) -> float:
        of_blend = sum(seconds) / self.workers if self.plan.blends else 0
        return REFIT * max(*seconds, of_blend)

    def _last_affordable_split(self) -> int:
        """Return how many splits there is time for in all. Beyond one repeat, only whole ones."""
        seconds, repeat = list(self.seconds.values()), self.plan.splits.repeat
        left = self._left_for_fits() - self._seconds_to_refit(seconds)
        end = self.done + int(max(0.0, left) * self.workers / max(sum(seconds), 1e-6))
        if end >= len(repeat):
            return len(repeat)
        return end if repeat[end] == 0 else int(np.searchsorted(repeat, repeat[end]))

    def _guess_seconds(self, name: str) -> float:
        """Extrapolate from fits on 1/32 and 1/8 of a large split. For a small one, return 0."""
        plan, split = self.plan, self.order[0]
        train, test = plan.splits.train(split), plan.splits.test(split)
        n_outcomes = len(train) * plan.data.target.n_classes
        if len(train) < FEWEST_ROWS_TO_GUESS and n_outcomes < FEWEST_OUTCOMES_TO_GUESS:
            return 0.0
        get_ready([plan.procedures[name]], plan.data, Runner())
        times = []
        for part in (32, 8):
            rows = at_most(len(train) // part, train), at_most(len(test) // part + 1, test)
            started = time.perf_counter()
            Fit(name, 0, plan.seed, plan.procedures[name], *rows).run(Workspace(plan.data))
            times.append(time.perf_counter() - started)
        growth = float(np.clip(times[1] / times[0], 2, 16))  # for four times the rows
        return CAUTION * times[1] * growth**1.5


def _place_in_line(name: str) -> int:
    """A user's own models come first, in their order."""
    built_in = name.partition("[")[0]
    return STRONGEST_FIRST.index(built_in) if built_in in STRONGEST_FIRST else -1


def _fewest_splits(plan: Plan, order: list[int]) -> int:
    """Count the splits that it takes to hold out some rows, and not all of one class.

    In time it takes two periods, since one cannot show how periods differ.
    """
    roles, targets = plan.data.roles, np.empty(0)
    period = periods_of(
        plan.splits, np.arange(len(plan.data)) if roles.order is None else roles.order
    )
    for number, split in enumerate(order, 1):
        targets = np.append(targets, plan.data.target.values[plan.splits.test(split)])
        has_periods = period is None or np.ptp(period[order[:number]]) > 0
        if len(targets) >= FEWEST_HELD_OUT and np.ptp(targets) > 0 and has_periods:
            return number
    return len(order)


def _order_of(splits: Splits, seed: int) -> list[int]:
    """Order the splits so that any first few give an honest score."""
    if splits.kind == "forward":  # the latest periods say most about the next
        return list(reversed(range(len(splits))))
    if splits.kind == "leave-one-out":  # the rows may be sorted
        return np.random.default_rng(seed).permutation(len(splits)).tolist()
    return list(range(len(splits)))


def _notes_that_hold(plan: Plan, names: list[str]) -> list[str]:
    """Leave out the notes on how models were adapted, where those models did not run."""
    ran = {name.partition("[")[0] for name in names}
    stale = {note for name, note in plan.adaptations.items() if name not in ran}
    return [note for note in plan.notes if note not in stale]


def _notes(plan: Plan, names: list[str], fitted: Splits, limit: TimeLimit) -> Iterator[str]:
    within = f"To end in about {limit.seconds:g} s"
    if left_out := [name for name in plan.procedures if name not in names]:
        yield f"{within}, the run leaves out {series(left_out, limit=30)}."
    if len(fitted) < len(plan.splits):
        yield (
            f"{within}, it fits {len(fitted):,} of {count(len(plan.splits), 'split')}. The "
            "intervals allow for that."
        )
    if limit.has_passed():
        yield f"It took longer than the limit of {limit.seconds:g} s, since no fit is cut short."
