"""The chosen model's score at each site, how much those differ, and the range for a new one."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import isnan
from statistics import median
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from msgspec import Struct
from msgspec.structs import astuple
from scipy import special

from heldout.analyses.analysis import ESTIMATE, HOW_GOOD, Analysis, Asked, Plot, Subject, frame_of
from heldout.analyses.checks.columns import INDIVIDUALS, words_in
from heldout.analyses.page import Section, table_of_numbers
from heldout.analyses.set_up import interval_heading, metric_title
from heldout.analyses.subgroups import parts_of
from heldout.data.column import fewest_to_name
from heldout.digits import decimals, metric_name, number, share, span
from heldout.drawing import BLUE, MUTED, ORANGE, dots
from heldout.errors import count
from heldout.inference.random_effects import Between, between_sites
from heldout.inference.scoreboard import Scoreboard
from heldout.inference.variance import inflation_of_score
from heldout.plain_data import Count, Number
from heldout.tasks.metrics.measure import Measure
from heldout.tasks.target import Target, spelling

if TYPE_CHECKING:
    from heldout.analyses.summary import ResultSummary

MOST_SITES, FEWEST_SITES, FEWEST_ROWS_A_SITE, MOST_ON_A_SCREEN = 100, 3, 10, 12
NEW = "(new)"
NEAREST_TO_A_BOUND = 0.002
Scale = Callable[[Any], Any]


class Site(Struct, frozen=True):
    group: str
    rows: Count
    estimate: Number
    lower: Number
    upper: Number


class Sites(Struct, frozen=True):
    each: list[Site]
    new: Site
    """The range of the score at one more site, of the median size."""
    share_beyond_chance: Number
    p_value: Number
    are_people: bool
    """Whether a report must not name them."""


def _scales(measure: Measure, target: Target) -> tuple[Scale, Scale]:
    """Return the function that takes a metric's bounds away, and its inverse."""
    low, high = measure.bounds(target)
    if np.isfinite(high - low):
        least = NEAREST_TO_A_BOUND
        return (
            lambda x: special.logit(np.clip((x - low) / (high - low), least, 1 - least)),
            lambda z: low + (high - low) * special.expit(z),
        )
    if np.isfinite(low):
        return lambda x: np.log(x - low), lambda z: low + np.exp(z)
    if np.isfinite(high):
        return lambda x: -np.log(high - x), lambda z: high - np.exp(-z)
    return np.asarray, np.asarray


def _compute(subject: Subject) -> dict[str, Any]:
    board, names, groups = subject.board, subject.row_names.groups, subject.board.dependence.groups
    study = board.study
    if names is None or groups is None or study.roles.declared_groups is None:
        return {}
    if not 1 < groups.count <= min(MOST_SITES, len(study.splits.tested) / FEWEST_ROWS_A_SITE):
        return {}
    sites, of_rows = [], []
    of_row = pd.Categorical.from_codes(study.roles.declared_groups, range(len(names)))
    for code, part, _ in parts_of(board, study, of_row):
        score, n_rows = part.score(board.best, board.measure), len(part.study.splits.tested)
        sites.append(
            Site(spelling(names[int(code)]), n_rows, score.estimate, score.lower, score.upper)
        )
        of_rows.append(inflation_of_score(part.statistic(board.best)))
    typical = round(float(np.median([site.rows for site in sites])))
    found = _between(board, sites, np.array(of_rows))
    new = Site(NEW, typical, found.mean, found.lower, found.upper)
    are_people = bool(INDIVIDUALS.intersection(words_in(names.name or "")) - {"id"})
    return {"sites": Sites(sites, new, found.share, found.p_value, are_people)}


def _between(board: Scoreboard, sites: list[Site], inflation: np.ndarray) -> Between:
    """Take each site's variance from its interval, without what that allows for a refit."""
    unbounded, back = _scales(board.measure, board.study.target)
    with np.errstate(all="ignore"):
        estimates, lower, upper = unbounded(np.array([astuple(site)[2:] for site in sites])).T
        variances = ((upper - lower) / (2 * special.ndtri((1 + board.level) / 2))) ** 2 / inflation
        is_usable = np.isfinite(estimates + variances) & (variances > 0)
        if is_usable.sum() < FEWEST_SITES:
            return Between(*[np.nan] * 5)
        estimates, variances = estimates[is_usable], variances[is_usable]
        scale = np.sqrt(estimates.var() + np.median(variances))
        found = between_sites(estimates, variances, scale, board.level)
        mean, lowest, highest = back(np.array([found.mean, found.lower, found.upper])).tolist()
    return Between(mean, lowest, highest, found.share, found.p_value)


def sites_in_words(summary: ResultSummary) -> Iterator[str]:
    if (found := summary.sites) is None or isnan(found.new.estimate):
        return
    of_all = f"The {len(found.each)} groups"
    if found.p_value < 1 - summary.level:
        beyond = share(found.share_beyond_chance)
        yield f"{of_all} differ: {beyond} of the variance of their scores is beyond chance."
    else:
        yield f"{of_all} differ no more than chance may explain."
    new = found.new
    yield (
        f"A single new one, of about {count(new.rows, 'row')}, may score "
        f"{metric_name(summary.metric)} {span(new, decimals(new))}."
    )


def _named(summary: ResultSummary) -> list[tuple[str, Site]]:
    """List those that have a score, by a name that may be passed on, and then the new one."""
    found, fewest = summary.sites, fewest_to_name(summary.rows)
    assert found is not None
    named = [
        (f"(group {k})" if found.are_people or site.rows < fewest else site.group, site)
        for k, site in enumerate(found.each, 1)
    ]
    return [(name, site) for name, site in [*named, (NEW, found.new)] if not isnan(site.estimate)]


def sites(summary: ResultSummary, *, whole: bool) -> Section | None:
    if summary.sites is None or not (named := _named(summary)):
        return None
    if len(named) > MOST_ON_A_SCREEN and not whole:
        return None
    places = int(median(decimals(site) for _, site in named))
    rows = [
        [name, f"{site.rows:,}", number(site.estimate, places), span(site, places)]
        for name, site in named
    ]
    table = table_of_numbers(
        ["group", "rows", metric_name(summary.metric), interval_heading(summary)], rows
    )
    text = list(sites_in_words(summary)) if whole else []
    if undefined := sum(isnan(site.estimate) for site in summary.sites.each):
        text.append(f"The score is undefined in {count(undefined, 'group')}.")
    return Section("By group", table, text, figures=["sites"])


def _draw(summary: ResultSummary, ax: Any) -> Any:
    names, rows = zip(*_named(summary), strict=True)
    ax = dots(
        ax,
        metric_title(summary),
        list(names),
        rows,
        [ORANGE if name == NEW else BLUE for name in names],
    )
    ax.axvline(summary.selected.estimate, color=MUTED, ls="--", lw=1, zorder=0)
    return ax


def _table(asked: Asked) -> pd.DataFrame:
    if asked.model != asked.summary.best:
        raise asked.refusal("only the chosen model has one, so evaluate it alone")
    if (found := asked.summary.sites) is None:
        raise asked.refusal(
            f"it takes a new run with --group (groups=), and 2 to {MOST_SITES} held-out groups of "
            f"{FEWEST_ROWS_A_SITE} rows or more on average"
        )
    return frame_of([*found.each, found.new], list(Site.__struct_fields__), ESTIMATE)


SITES = Analysis(
    HOW_GOOD,
    lambda summary: [sites(summary, whole=True)],
    _compute,
    figures={
        "sites": Plot(
            "Scores by group",
            "Each group was predicted by models that never saw it. The last line is the range for "
            "one new group, and the dashed one the score over all.",
            _draw,
            lambda summary: summary.sites and _named(summary),
        )
    },
    tables={"sites": _table},
)
