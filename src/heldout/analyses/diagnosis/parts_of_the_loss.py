"""Bias and variance in a report: by the setting, by the model, by the rows, and as darts."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from heldout.analyses.analysis import WHY_NOT_BETTER, Analysis, Plot
from heldout.analyses.diagnosis.bias_variance import BiasVariance
from heldout.analyses.diagnosis.curves import place_evenly, what_was_set_aside
from heldout.analyses.page import Section, TextTable, table_of_numbers
from heldout.analyses.set_up import setting_text
from heldout.digits import number, significant
from heldout.drawing import (
    BLUE,
    COLOURS,
    FAINT,
    FONT,
    INK,
    MUTED,
    ORANGE,
    RED,
    SKY,
    WIDTH,
    axes,
    canvas,
    label,
    legend,
    plain_numbers,
)

if TYPE_CHECKING:
    from heldout.analyses.summary import DiagnosisSummary

PART_COLOURS = (FAINT, SKY, ORANGE)
"""Of noise, bias and variance. Where the first two are one part, it has the colour of bias."""
CORNERS = ((0, 0), (0, 1), (1, 0), (1, 1))
"""The bias and the variance of each target, from the least to the most."""
Named = Sequence[tuple[str, BiasVariance]]


def _parts(named: Named) -> dict[str, list[float]]:
    """Return the parts that add up to the loss, by their titles. The variance comes last."""
    rows = [row for _, row in named]
    if all(math.isnan(row.bias) for row in rows):
        parts = {"bias and noise": [row.bias_and_noise for row in rows]}
    else:
        parts = {"noise": [row.noise for row in rows], "bias": [row.bias for row in rows]}
    return parts | {"variance": [row.variance for row in rows]}


def _by_setting(summary: DiagnosisSummary) -> Named:
    return [(setting_text(row.value), row) for row in summary.bias_variance]


def _compared(summary: DiagnosisSummary) -> tuple[str, Named]:
    """Return what is compared: several models as they are, or else the values of the setting."""
    if summary.others or summary.param is None:
        return "model", [(each.model, each.as_it_is) for each in summary.each]
    return summary.param, _by_setting(summary)


def _table(heading: str, named: Named) -> TextTable:
    parts, losses = _parts(named), [row.loss for _, row in named]
    smallest = min((loss for loss in losses if loss > 0), default=1)
    # Enough places to show a tenth of the smallest loss to two digits.
    places = math.ceil(math.log10(50 / smallest))
    rows = [
        [name, *(number(value, places) for value in values)]
        for (name, _), *values in zip(named, losses, *parts.values(), strict=True)
    ]
    return table_of_numbers([heading, "loss", *parts], rows)


def bias_variance(summary: DiagnosisSummary) -> Section:
    heading, named = _compared(summary)
    text = ["A bootstrap sample holds about 63% of the rows, so these losses run a little high."]
    if not summary.others and summary.set_aside:
        named = [*named, ("as it is", summary.as_it_is)]
        text = [*what_was_set_aside(summary, "The last row is the model as it is."), *text]
    title = f"Bias and variance of the {summary.bound_task.decomposed_loss}"
    figures = ["bias_variance", "darts"]
    return Section(title, _table(heading, named), [" ".join(text)], figures=figures)


def _sections(summary: DiagnosisSummary) -> Iterator[Section]:
    yield bias_variance(summary)
    for each in summary.each:
        if summary.others and each.param is not None:
            title = f"Bias and variance of {each.model}, by {each.param}"
            table = _table(each.param, _by_setting(each))
            yield Section(title, table, what_was_set_aside(each, ""), is_detail=True)
        if named := [(f"{row.value:,}", row) for row in each.by_rows]:
            title = f"Bias and variance{summary.whose(each)} by the training rows"
            figures = ["variance_by_rows"] if each is summary else []
            yield Section(title, _table("rows drawn", named), figures=figures)


def _draw_bars(summary: DiagnosisSummary, ax: Any) -> Any:
    heading, named = _compared(summary)
    ax = canvas(ax, label(heading), summary.bound_task.decomposed_loss)
    x = place_evenly(ax, [name for name, _ in named])
    parts, total = _parts(named), np.zeros(len(x))
    for (name, heights), colour in zip(parts.items(), PART_COLOURS[-len(parts) :], strict=True):
        # The legend takes its patch from this empty bar, since a real one may be hatched.
        ax.bar(x[0], 0, color=colour, label=name)
        bars = ax.bar(x, heights, width=0.7, bottom=total, color=colour)
        for bar, height in zip(bars, heights, strict=True):
            if height < 0:
                bar.set(facecolor="none", edgecolor=colour, hatch="////")
        total = total + heights
    ax.plot(x, total, "o" if heading == "model" else "o-", ms=4, color=INK, label="loss")
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax


def _draw_by_rows(summary: DiagnosisSummary, ax: Any) -> Any:
    ax = canvas(ax, "rows drawn", "variance")
    for each, colour in zip(summary.each, cycle(COLOURS)):
        x, y = [row.value for row in each.by_rows], [row.variance for row in each.by_rows]
        ax.plot(x, y, "o-", ms=4, color=colour, label=f" {label(each.model, 16)}")
    ax.axhline(0, color=MUTED, lw=0.8)
    plain_numbers(ax.xaxis)
    plain_numbers(ax.yaxis)
    legend(ax)
    return ax


def _thrown(summary: DiagnosisSummary) -> Named:
    """List everything whose rounds were kept, by a name for it."""
    named = []
    for each in summary.each:
        whose = f"{each.model}, " if summary.others else ""
        named.append((each.model, each.as_it_is))
        if each.param is not None:
            named += [(f"{whose}{each.param}={value}", row) for value, row in _by_setting(each)]
        named += [(f"{each.model} on {row.value:,} rows", row) for row in each.by_rows[:-1]]
    return [(name, row) for name, row in named if row.throws and math.isfinite(row.loss)]


def _draw_darts(summary: DiagnosisSummary, ax: Any) -> Any:
    """Draw the four that come nearest to the corners of low and high bias and variance."""
    from matplotlib.patches import Circle

    named = _thrown(summary)
    *_, bias, variance = np.clip(list(_parts(named).values()), 0, None)
    if is_relative := "bias" not in _parts(named):
        bias = bias - bias.min()
    offsets, spreads = np.sqrt(bias), np.sqrt(variance)
    places = np.column_stack(
        [(each - each.min()) / (np.ptp(each) or 1) for each in (offsets, spreads)]
    )
    distances = np.linalg.norm(places[None] - np.array(CORNERS)[:, None], axis=2)
    corners, chosen = linear_sum_assignment(distances**2)
    reach = max(offsets[chosen] + 1.6 * spreads[chosen]) or 1

    ax = axes(ax, WIDTH, 1.3 * WIDTH)
    for corner, k in zip(corners, chosen, strict=True):
        (name, row), (down, right) = named[k], CORNERS[corner]
        centre = np.array([2.5 * right, -3.2 * down])
        for radius, colour in ((1, "#f3f5f8"), (0.66, FAINT), (0.33, "#f3f5f8"), (0.08, RED)):
            ax.add_patch(Circle(tuple(centre), radius, facecolor=colour, edgecolor=MUTED, lw=0.4))
        throws = (np.array(row.throws) * spreads[k] + offsets[k] / np.sqrt(2)) / reach
        ax.plot(*(centre + throws.clip(-1.2, 1.2)).T, "o", ms=3.5, mew=0, color=BLUE, alpha=0.8)
        figures = f"bias {'+' * is_relative}{significant(bias[k], 2)}"
        figures += f"\nvariance {significant(variance[k], 2)}"
        ax.text(
            centre[0],
            centre[1] - 1.15,
            f"{label(name)}\n{figures}",
            ha="center",
            va="top",
            size=FONT,
        )
    ax.set(xlim=(-1.3, 3.8), ylim=(-5.2, 1.25), aspect="equal")
    ax.set_axis_off()
    return ax


BIAS_VARIANCE = Analysis(
    WHY_NOT_BETTER,
    _sections,
    figures={
        "bias_variance": Plot(
            "Bias and variance",
            "Bias is what the model gets wrong whatever its training rows, and variance what "
            "changes with them; a hatched part counts against the loss.",
            _draw_bars,
        ),
        "darts": Plot(
            "Bias and variance as darts",
            "Each dart is one round's fit. Bias moves them all off the centre, and variance "
            "scatters them. A bias with a plus is that beyond the least, as noise is unknown.",
            _draw_darts,
            _thrown,
        ),
        "variance_by_rows": Plot(
            "Variance by the training rows",
            "More rows lower the variance, and leave the bias much as it is.",
            _draw_by_rows,
            lambda summary: len(summary.by_rows) > 1,
        ),
    },
    verbs=("diagnose",),
)
