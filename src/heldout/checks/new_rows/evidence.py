"""All that a check of a test set may look at."""

from dataclasses import dataclass

from heldout.analyses.periods import PeriodScore
from heldout.dataset.dataset import Dataset, Source
from heldout.dataset.profile import Profile
from heldout.inference.scores import Promise, Score


@dataclass(frozen=True, eq=False)
class NewRows:
    data: Dataset
    source: Source
    profile: Profile
    """Of the rows that the model was trained on."""
    uses: int
    """The distinct models that have been scored on these rows, this one included."""
    promise: Promise
    periods: list[PeriodScore]
    sensitivity: tuple[float, Score] | None
    """That which the threshold was tuned for, and that on these rows."""
