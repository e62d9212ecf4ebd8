"""What a model's fits chose, counted across the splits."""

from collections import Counter
from typing import NamedTuple

from heldout.summary.result import ModelSummary
from heldout.summary.values import Setting

FEATURE = "feature"
"""Stands in the place of a setting's name, for a feature that selection kept."""


class Choice(NamedTuple):
    setting: str
    value: Setting
    splits: int
    """How many splits chose this value."""
    share: float


def tally_choices(model: ModelSummary) -> list[Choice]:
    """List the settings by name and then the features, each with its commonest value first."""
    counts: Counter[tuple[str, Setting]] = Counter()
    for fit in model.fits:
        counts.update(fit.settings.items())
        counts.update((FEATURE, name) for name in fit.features)
    choices = [
        Choice(setting, value, times, times / len(model.fits))
        for (setting, value), times in counts.most_common()
    ]
    return sorted(choices, key=lambda choice: (choice.setting == FEATURE, choice.setting))
