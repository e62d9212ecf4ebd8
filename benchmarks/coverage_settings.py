"""The settings of the coverage benchmark. A cell is one setting and one metric.

The formulas were settled on DEVELOPED alone. CONFIRMED was written down afterwards.
"""

from typing import NamedTuple

import heldout

SCHEMES = {
    "auto": "auto",
    "3 folds": 3,
    "5 folds": 5,
    "10 folds": 10,
    "2 x 5 folds": heldout.CrossValidation(5, 2),
    "holdout": heldout.Holdout(),
    "bootstrap": heldout.Bootstrap(25),
    ".632+": heldout.Bootstrap(25, ".632+"),
    "optimism": heldout.Bootstrap(25, "optimism"),
    "leave-one-out": heldout.LeaveOneOut(),
    "gap": heldout.ForwardChaining(gap=5),
}
ONE_REPEAT = ("3 folds", "5 folds", "10 folds")


class Setting(NamedTuple):
    world: str
    rows: int
    learner: str = "linear"
    scheme: str = "auto"
    design: str = "evaluate"
    """Or `score`, `test`, `time limit`, `next period`, `coefficients`, or `subgroup` for the rows
    whose last feature is positive."""
    chooser: str | None = None
    """The metric that ranks, where it is not the first."""

    def __str__(self):
        return ", ".join(str(part) for part in self if part not in (None, "auto", "evaluate"))


DEVELOPED = [
    # Independent rows
    Setting("linear", 400, "neighbours"),
    Setting("non-linear", 450, "tree"),
    Setting("10% prevalence", 900),
    Setting("many features", 180),
    Setting("regression, many features", 200),
    Setting("heavy tails", 500),
    Setting("ames", 450),
    Setting("concrete", 250),
    Setting("diamonds", 400),
    Setting("linear", 60),
    Setting("linear", 200, "stump"),
    Setting("non-linear", 200, "tree"),
    Setting("noise", 100),
    Setting("10% prevalence", 200),
    Setting("many features", 100),
    Setting("heavy tails", 200),
    Setting("regression, many features", 100),
    Setting("linear", 120, "tree"),
    Setting("10% prevalence", 600),
    Setting("near-perfect", 150),
    Setting("five classes", 400),
    Setting("regression", 400, "tree"),
    Setting("regression", 150, "neighbours", "2 x 5 folds"),
    Setting("heavy tails", 1000),
    Setting("letter", 400),
    Setting("segment", 200, "tree"),
    Setting("ames", 300),
    Setting("chicago", 250),
    # One repeat
    Setting("linear", 500, scheme="10 folds"),
    Setting("linear", 400, "tree", "5 folds"),
    Setting("non-linear", 500, "tree", "10 folds"),
    Setting("segment", 500, "tree", "5 folds"),
    Setting("letter", 900, scheme="5 folds"),
    Setting("10% prevalence", 700, scheme="5 folds"),
    Setting("regression", 250, scheme="5 folds"),
    Setting("concrete", 300, "tree", "5 folds"),
    Setting("ames", 400, scheme="5 folds"),
    Setting("non-linear", 300, "tree", "5 folds"),
    Setting("linear", 200, scheme="3 folds"),
    Setting("linear", 1000, scheme="5 folds"),
    Setting("non-linear", 800, "tree", "5 folds"),
    Setting("five classes", 250, scheme="10 folds"),
    Setting("regression", 300, "stump", "3 folds"),
    Setting("letter", 600, "tree", "5 folds"),
    Setting("chicago", 400, "tree", "5 folds"),
    Setting("regression, groups of 5", 400, scheme="5 folds"),
    # Other schemes
    Setting("linear", 600, scheme="holdout"),
    Setting("regression", 350, scheme="bootstrap"),
    Setting("linear", 220, scheme=".632+"),
    Setting("regression", 120, scheme="leave-one-out"),
    Setting("10% prevalence", 500, scheme="holdout"),
    Setting("regression", 300, scheme="holdout"),
    Setting("linear", 250, scheme="bootstrap"),
    Setting("regression", 200, scheme="bootstrap"),
    Setting("linear", 150, scheme=".632+"),
    Setting("regression", 150, scheme=".632+"),
    Setting("linear", 150, scheme="optimism"),
    Setting("10% prevalence", 300, scheme="optimism"),
    Setting("regression", 150, scheme="optimism"),
    Setting("linear", 80, scheme="leave-one-out"),
    Setting("regression", 80, scheme="leave-one-out"),
    # Weights and costs
    Setting("weights", 800),
    Setting("weights", 500),
    Setting("regression, weights", 300),
    Setting("rare dear misses", 400),
    # Groups
    Setting("groups of 5", 400, scheme="5 folds"),
    Setting("20 sites", 800),
    Setting("5 sites", 500),
    Setting("8 unlike sites", 400),
    Setting("regression, 6 unlike sites", 300),
    Setting("10 sites", 600),
    Setting("15 unlike sites", 450),
    Setting("regression, 12 unlike sites", 360),
    Setting("groups of 20", 400),
    Setting("groups of 5", 600),
    Setting("regression, groups of 5", 500),
    # Time, and both
    Setting("panel of 12 periods", 720),
    Setting("regression, 40 uneven periods", 2000, scheme="holdout"),
    Setting("24 uneven periods", 1200),
    Setting("regression, series", 1500, scheme="gap"),
    Setting("drift", 750),
    Setting("regression, panel of 12 periods", 1200),
    Setting("regression, trend", 400),
    Setting("drift", 500),
    Setting("drift", 1000),
    Setting("regression, drift", 500),
    Setting("regression, series", 800, scheme="gap"),
    Setting("regression, trend", 1000),
    Setting("panel of 24 periods", 960),
    Setting("regression, panel of 8 periods", 640),
    Setting("regression, panel of 40 periods", 1200),
    # Fixed predictions
    Setting("10% prevalence", 700, design="score"),
    Setting("heavy tails", 400, design="score"),
    Setting("copies", 450, design="test"),
    Setting("rare dear misses", 300, design="score"),
    Setting("5 sites", 500, design="score"),
    Setting("linear", 150, design="score"),
    Setting("five classes", 150, design="score"),
    Setting("regression", 100, design="score"),
    Setting("rare dear misses", 500, design="score"),
    Setting("weights", 300, design="score"),
    Setting("groups of 20", 300, design="score"),
    Setting("regression, 12 unlike sites", 360, design="score"),
    Setting("10% prevalence", 400, design="test"),
    Setting("regression, groups of 5", 300, design="test"),
    Setting("regression, panel of 40 periods", 1200, design="test"),
    # Subgroups
    Setting("linear", 300, design="subgroup"),
    Setting("regression, groups of 5", 400, design="subgroup"),
    # The choice among many
    Setting("noise", 100, "best of 30", "5 folds", chooser="accuracy"),
    Setting("letter", 200, "best of 30", "5 folds", chooser="roc_auc"),
    Setting("10% prevalence", 300, "best of 30", "5 folds", chooser="f1"),
    Setting("drift", 500, "best of 30", chooser="log_loss"),
    Setting("regression", 100, "best of 30", "5 folds", chooser="r2"),
    # Copies, a time limit, one period, and coefficients
    Setting("copies", 900, "tree", "5 folds"),
    Setting("regression, copies", 900),
    Setting("24 uneven periods", 2400, design="time limit"),
    Setting("regression, 40 uneven periods", 2000, design="time limit"),
    Setting("24 uneven periods", 4800, design="next period"),
    Setting("regression, 10 uneven periods", 1500, design="next period"),
    Setting("10% prevalence", 600, design="coefficients"),
    Setting("many features", 400, design="coefficients"),
    Setting("regression", 60, design="coefficients"),
    Setting("heavy tails", 200, design="coefficients"),
    Setting("copies", 600),
    Setting("regression, copies", 600, "tree"),
    Setting("regression, 10 uneven periods", 1000, design="time limit"),
    Setting("regression, 40 uneven periods", 4000, design="next period"),
    Setting("linear", 300, design="coefficients"),
]

CONFIRMED = [
    # Independent rows
    Setting("linear", 350),
    Setting("five classes", 300, "tree"),
    Setting("near-perfect", 400),
    Setting("regression, many features", 140),
    Setting("heavy tails", 320),
    Setting("ames", 600),
    Setting("concrete", 200, "tree"),
    Setting("chicago", 350, "neighbours"),
    # One repeat
    Setting("linear", 700, scheme="5 folds"),
    Setting("non-linear", 650, "tree", "5 folds"),
    Setting("linear", 300, "stump", "10 folds"),
    Setting("letter", 450, "tree", "10 folds"),
    Setting("segment", 350, scheme="5 folds"),
    Setting("regression", 500, scheme="10 folds"),
    Setting("diamonds", 500, "tree", "5 folds"),
    Setting("concrete", 400, "neighbours", "5 folds"),
    # Other schemes
    Setting("regression", 450, scheme="holdout"),
    Setting("10% prevalence", 450, scheme="bootstrap"),
    Setting("linear", 100, scheme="leave-one-out"),
    # Weights, groups and time
    Setting("regression, weights", 600),
    Setting("groups of 20", 800),
    Setting("regression, 12 unlike sites", 600),
    Setting("regression, drift", 900),
    Setting("regression, 10 uneven periods", 800),
    Setting("panel of 24 periods", 1440),
    # Fixed predictions
    Setting("linear", 450, design="score"),
    Setting("regression, copies", 540, design="test"),
    # Copies, a time limit, one period, and coefficients
    Setting("copies", 750, "neighbours"),
    Setting("regression, copies", 1350, "tree", "5 folds"),
    Setting("24 uneven periods", 3600, design="time limit"),
    Setting("regression, 10 uneven periods", 1500, design="time limit"),
    Setting("24 uneven periods", 7200, design="next period"),
    Setting("regression, 40 uneven periods", 2400, design="next period"),
    Setting("linear", 150, design="coefficients"),
    Setting("10% prevalence", 900, design="coefficients"),
    Setting("regression", 120, design="coefficients"),
]
