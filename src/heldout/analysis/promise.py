"""Whether a score on new rows is what was promised."""

from collections.abc import Mapping
from typing import Any

import numpy as np


def against_promise(score: Mapping[str, Any], promise: Mapping[str, Any], sign: int) -> str:
    """``within`` the promised range; outside it by no more than so few rows allow, which is
    ``cannot tell``; or ``better`` or ``worse``.

    The two uncertainties add in squares, each taken on the side that faces the other score
    (Newcombe, 1998).
    """
    seen, promised = (
        {k: np.nan if each[k] is None else each[k] for k in ("lower", "estimate", "upper")}
        for each in (score, promise)
    )
    if promised["lower"] <= seen["estimate"] <= promised["upper"]:
        return "within"
    low, high = sorted((seen, promised), key=lambda each: each["estimate"])
    reach = np.hypot(low["upper"] - low["estimate"], high["estimate"] - high["lower"])
    if not high["estimate"] - low["estimate"] > reach:
        return "cannot tell"
    return "better" if (high is seen) == (sign > 0) else "worse"
