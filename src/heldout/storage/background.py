"""``background.parquet``: the few training rows that contributions are measured against."""

import io

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.storage.folder import BACKGROUND, RunFiles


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
