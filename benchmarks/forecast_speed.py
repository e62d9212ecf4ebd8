"""The default command on series, from a CSV file to its report."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import reference_data
from measuring import in_new_process, table


def simulated(n_series, n_days, folder):
    """Daily counts with a wandering level, a weekly season and promotions."""
    rng, days = np.random.default_rng(0), pd.date_range("2022-01-01", periods=n_days)
    promotion = rng.random((n_series, n_days)) < 0.1
    week = np.sin(2 * np.pi * np.arange(n_days) / 7 + rng.random((n_series, 1)))
    level = rng.normal(4, 1, (n_series, 1)) + rng.normal(0, 0.02, promotion.shape).cumsum(axis=1)
    rows = pd.MultiIndex.from_product([range(n_series), days], names=["store", "date"])
    sales = rng.poisson(np.exp(level + 0.2 * week + 0.3 * promotion))
    path = Path(folder, f"{n_series}.csv")
    pd.DataFrame({"promotion": promotion.ravel(), "sales": sales.ravel()}, rows).to_csv(path)
    return path


def row_of(label, path, series, horizon):
    flags = "--target", "sales", "--time", "date", "--series", series, "--horizon", horizon
    with tempfile.TemporaryDirectory() as folder:
        seconds, memory = in_new_process("-m", "heldout", "evaluate", path, *flags, cwd=folder)
    return [label, f"{seconds:.1f} s", f"{memory:.1f} GB"]


def rows_of_table(folder):
    row_of("", simulated(3, 100, folder), "store", 7)  # compiles the kernels
    if reference := reference_data.find():
        path = (reference.folder / "targets" / "data" / "txhousing.csv").absolute()
        yield row_of("txhousing: 26 series of 187 months", path, "city", 12)
    yield row_of("1,000 series of 500 days", simulated(1_000, 500, folder), "store", 14)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        table(["data", "time", "memory"], rows_of_table(folder))
