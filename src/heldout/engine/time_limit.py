"""The time that a run was given, and how much of it is left."""

import math
import time
from dataclasses import dataclass, field
from numbers import Real

from heldout.errors import InputError

SHARE_TO_FINISH = 0.2
"""Of the limit, this is kept for the checks, the intervals and the report."""


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    started: float = field(default_factory=time.time)
    """The command starts the clock before it imports or reads anything."""

    def __post_init__(self) -> None:
        is_number = isinstance(self.seconds, Real) and not isinstance(self.seconds, bool)
        if not (is_number and 0 < self.seconds < math.inf):
            raise InputError(
                f"time_limit must be a number of seconds above 0, not {self.seconds!r}."
            )

    def left_for_fits(self) -> float:
        return self.started + self.seconds * (1 - SHARE_TO_FINISH) - time.time()

    def has_passed(self) -> bool:
        return time.time() > self.started + self.seconds
