"""How often a real value is taken for a far one, and how often a planted code is found."""

import numpy as np
import pandas as pd
import reference_data
from measuring import table

from heldout.data.far_values import learn_extent

CODES = (999_999, -9_999)
SPLITS = 10


def columns_of_numbers(reference):
    for path in sorted(reference.folder.glob("**/data/*.csv")):
        for name, cells in pd.read_csv(path).select_dtypes("number").items():
            yield f"{path.stem}: {name}", cells.dropna().to_numpy(float)


def far_in_other_half(values, rng):
    shuffled = rng.permutation(values)
    return learn_extent(shuffled[::2]).is_gap(shuffled[1::2]).mean()


def main():
    rng, columns = np.random.default_rng(0), dict(columns_of_numbers(reference_data.required()))
    taken = {name: values[learn_extent(values).is_gap(values)] for name, values in columns.items()}
    in_new_rows = [far_in_other_half(each, rng) for each in columns.values() for _ in range(SPLITS)]
    found = [
        learn_extent(np.append(values, code)).is_gap(np.array([code])).item()
        for values in columns.values()
        for code in CODES
        if np.abs(values).max() < abs(code) / 10
    ]
    rows = [
        ["columns", len(columns)],
        ["of them, with a value that training takes as a gap", sum(map(np.any, taken.values()))],
        ["cells of one half that are far from the other", f"{np.mean(in_new_rows):.4%}"],
        ["single planted codes, of ten times the largest value, found", f"{np.mean(found):.1%}"],
    ]
    table(["public sets", ""], rows)
    rows = [[name, len(each), np.unique(each)[:4]] for name, each in taken.items() if len(each)]
    table(["column", "cells taken as gaps", "such as"], rows)


if __name__ == "__main__":
    main()
