"""A million rows of 20 columns: ``read_table`` beside ``read_csv``, which is told the dialect."""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from measuring import fastest, table

import heldout

ROWS = 1_000_000


def tables():
    rng = np.random.default_rng(0)
    numbers = pd.DataFrame(rng.normal(size=(ROWS, 20)).round(6)).add_prefix("x")
    yield "numbers", numbers, {}
    mixed = numbers.mask(rng.random(numbers.shape) < 0.02).assign(
        **{f"x{j}": rng.integers(1000, size=ROWS) for j in range(5)},
        **{f"x{j}": rng.choice(["red", "green, pale", "blü"], ROWS) for j in range(5, 10)},
        x10=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(2000, size=ROWS), "D"),
    )
    yield "numbers, text, dates and gaps", mixed, {}
    yield (
        "the same in cp1252, with semicolons and decimal commas",
        mixed,
        {"sep": ";", "decimal": ",", "encoding": "cp1252"},
    )


def reading_time(path, threads):
    pa.set_cpu_count(threads)
    with pd.option_context("mode.max_threads", threads):
        return fastest(partial(heldout.read_table, path))[0]


def main():
    cores, rows = pa.cpu_count(), []
    with tempfile.TemporaryDirectory() as folder:
        for name, frame, dialect in tables():
            frame.to_csv(path := f"{folder}/table.csv", index=False, **dialect)
            for threads in (1, cores):
                ours = reading_time(path, threads)
                with pd.option_context("mode.max_threads", threads):
                    [peer] = fastest(partial(pd.read_csv, path, **dialect))
                rows.append([name, threads, f"{ours:.2f} s", f"{peer:.2f} s"])
    table(["1,000,000 x 20", "threads", "`read_table`", "`read_csv`"], rows)


if __name__ == "__main__":
    main()
