"""What ``Result.monitor`` returns."""

import pandas as pd

from heldout.analyses.analysis import frame_of
from heldout.analyses.monitoring.expected import Expected
from heldout.analyses.monitoring.shifts import ColumnShift
from heldout.analyses.summary import MonitoringSummary
from heldout.errors import check_choice
from heldout.results.of_summary import OfSummary

NUMBERS = ["size", "unfamiliar", "gaps", "gaps_in_training", "importance", "effect"]


class Monitoring(OfSummary[MonitoringSummary]):
    """New rows held against those of training. Printing it gives what the command prints."""

    @property
    def expected(self) -> Expected:
        """The score to expect on these rows: ``estimate``, ``lower`` and ``upper``.

        It cannot see a change in how the target depends on the features. Only labels show that.
        """
        return self._summary.expected

    def shifts(self, *, by: str | None = None) -> pd.DataFrame:
        """Return each column's ``size`` of shift, whether it has ``shifted``, and ``how``.

        The size is the share of the rows that would have to change. ``unfamiliar`` is the share
        with a new category or beyond the range of training. ``effect`` is how far a shift moves the
        mean prediction. With ``by="period"`` it gives the first three for each period.
        """
        check_choice("by", by, (None, "period"))
        if by is None:
            return frame_of(self._summary.shifts, list(ColumnShift.__struct_fields__), NUMBERS)
        rows = [
            (period.period, column, size, column in period.shifted)
            for period in self._summary.periods
            for column, size in period.sizes.items()
        ]
        return pd.DataFrame(rows, columns=["period", "column", "size", "shifted"])
