"""What each column's best split would gain at a node."""

from dataclasses import replace

import pandas as pd
from scipy.stats import entropy

from heldout.data.dataset import Dataset
from heldout.tree.growing import Grower, Growth


def gains_of_columns(data: Dataset, growth: Growth) -> pd.DataFrame:
    """Split these encoded rows once on each column. The greatest gain comes first."""
    assert data.schema is not None
    criterion = "entropy" if growth.criterion == "gain_ratio" else growth.criterion
    once, found = replace(growth, criterion=criterion, max_depth=1), []
    for j, name in enumerate(data.schema.names):
        alone = Grower(replace(data, X=data.X[:, [j]]), data.schema.take([j]))
        stump = alone.grow(once, data.weights)
        gain = stump.decrease(stump.impurity(criterion))[0] / stump.weight[0]
        found.append((name, gain, gain and gain / entropy(stump.weight[1:], base=2)))
    table = pd.DataFrame(found, columns=["column", "gain", "gain_ratio"])
    return table.sort_values("gain", ascending=False, kind="stable", ignore_index=True)
