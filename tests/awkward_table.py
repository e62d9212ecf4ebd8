"""A table with all that an exported model could get wrong, and new rows for it."""

import numpy as np
import pandas as pd

TOWNS = ["L'Aquila", "a, b", "A, B", "数量", "C:\\new", "100%", "café", "cafe"]
ODD_NAME = 'the "plan" `%s`'


def awkward_table(rows, seed, *, is_new=False):
    """Return the features, and a target of numbers, of two classes and of three."""
    rng = np.random.default_rng(seed)
    minutes = pd.to_timedelta(rng.integers(0, 3 * 365 * 24 * 60, rows), "min")
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows).astype(float),
            "ratio": rng.choice([0.1, 0.2, 0.3, 0.7], rows).astype(np.float32),
            "income": rng.lognormal(10, 1 + is_new, rows),
            "town": rng.choice(TOWNS + ["unseen"] * is_new, rows),
            ODD_NAME: rng.choice([f"plan {k}" for k in range(45 + 5 * is_new)], rows),
            "code": pd.Categorical(rng.choice([1, 2, 3] + [4] * is_new, rows)),
            "member": pd.array(rng.random(rows) < 0.4, dtype="boolean"),
            "born": pd.Timestamp("1965-01-01")
            + pd.to_timedelta(rng.integers(4_000, size=rows), "D"),
            "seen": (pd.Timestamp("2022-01-01", tz="UTC") + minutes).tz_convert("America/New_York"),
        }
    )
    signal = (
        (X.age - 50) / 15
        + 2 * (X.ratio > 0.15)
        + np.log(X.income) / 2
        + X.town.map(dict(zip(TOWNS, [2, -2, 2, 1, -2, 0, 2, -2], strict=True))).fillna(0)
        + X.member.astype(float)
        + (X.code == 2)
        + 2 * (X.seen.dt.day_of_week > 4)
        + 2 * (X.seen.dt.hour < 6)
        + X.born.dt.month / 6
        + 2 * (X.born.dt.year > 1969)
        + rng.normal(size=rows)
    ).to_numpy(dtype=float)
    may_be_gap = np.ones(X.shape[1]) if is_new else X.columns.isin(["age", "town", "born"])
    X = X.mask(rng.random(X.shape) < 0.08 * may_be_gap)
    labels = np.array(["it's", "B\\", "b"])[np.digitize(signal, np.quantile(signal, [0.3, 0.7]))]
    return X, {"number": 1_000 * signal, "two": signal > np.median(signal), "three": labels}
