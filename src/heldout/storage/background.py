"""``background.parquet``: the few training rows that contributions are measured against."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse

from heldout.dataset.features import Features, as_frame, numbered
from heldout.dataset.target import spelling
from heldout.model.model import Model
from heldout.model.recombination import used_columns
from heldout.storage.folder import BACKGROUND, RunFiles


def as_kept(rows: Features, model: Model) -> pd.DataFrame | None:
    """Return the rows with numbered columns, no index, and no cell that the model does not read.

    None for a sparse matrix.
    """
    if sparse.issparse(rows):
        return None
    used, columns = set(used_columns(model, rows)), []
    for j, (_, cells) in enumerate(as_frame(rows).reset_index(drop=True).items()):
        if j not in used:
            cells = pd.Series(np.nan, cells.index)
        elif model.schema is not None and isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.cat.remove_unused_categories()
        if model.schema is not None and _is_mixed(cells):
            cells = cells.astype(object).map(spelling, na_action="ignore")
        columns.append(cells)
    return pd.DataFrame(dict(zip(numbered(len(columns)), columns, strict=True)))


def background_file(background: pd.DataFrame) -> bytes | None:
    """Return None for cells that Parquet cannot hold, such as a user's own objects."""
    content = io.BytesIO()
    try:
        pq.write_table(pa.Table.from_pandas(background, preserve_index=False), content)
    except (pa.ArrowException, TypeError, ValueError):
        return None
    return content.getvalue()


def read_background(files: RunFiles, n_features: int) -> pd.DataFrame:
    content = pa.BufferReader(files.read(BACKGROUND))
    try:
        background = pq.read_table(content).to_pandas()
    except (OSError, pa.ArrowException, KeyError, TypeError, ValueError):
        raise files.error(BACKGROUND, "is damaged") from None
    if background.shape[1] != n_features or background.empty:
        raise files.error(BACKGROUND, "is damaged")
    return background


def _is_mixed(cells: pd.Series) -> bool:
    """Whether it has text beside other values. Our own models go by how each is spelled."""
    return pd.api.types.infer_dtype(cells.astype(object)) in ("mixed", "mixed-integer")
