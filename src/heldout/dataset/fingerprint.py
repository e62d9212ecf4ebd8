"""Digests of values, equal for equal data however it is laid out in memory."""

import hashlib
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from heldout.dataset.dataset import Dataset
from heldout.tables.reading import numbers_among


def digest(*values: Any) -> str:
    """A digest of frames, arrays and values whose ``repr`` says all about them."""
    hashed = hashlib.sha256()
    for value in values:
        for part in _parts(value):
            hashed.update(len(part).to_bytes(8, "little"))
            hashed.update(part)
    return hashed.hexdigest()


def fingerprint(data: Dataset) -> str:
    target = data.target
    roles = vars(data.roles).values()
    of_target = (
        target.values,
        target.classes,
        target.positive,
        target.costs,
        *filter(None, [target.declared_task]),
    )
    real = numbers_among(data.typing.reading.not_missing)
    return digest(data.as_given().X, *of_target, *roles, *data.text_columns, *real)


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, pd.DataFrame):
        for name, cells in value.items():
            order = cells.cat.categories.tolist() if cells.dtype == "category" else None
            yield repr((name, cells.dtype.kind, order)).encode()
            if zone := getattr(cells.dtype, "tz", None):  # the hashes are of the times in UTC
                yield str(zone).encode()
            yield _hashes(cells).tobytes()
    elif isinstance(value, pd.Categorical):
        yield from _parts(pd.DataFrame({0: value}))
    elif sparse.issparse(value):
        for array in (np.array(value.shape), value.data, value.indices, value.indptr):
            yield from _parts(array)
    elif isinstance(value, np.ndarray):
        yield repr((value.shape, value.dtype.str)).encode()
        yield (pd.util.hash_array(value.ravel()) if value.dtype == object else value).tobytes()
    else:
        yield repr(value).encode()


def _hashes(cells: pd.Series) -> np.ndarray:
    try:
        return pd.util.hash_pandas_object(cells, index=False).to_numpy()
    except TypeError:  # lists or records, which a user's own pipeline may read
        return _hashes(cells.map(pickle.dumps))
