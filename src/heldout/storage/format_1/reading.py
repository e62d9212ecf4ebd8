"""Two ways to open a skops file of format 1. Both give stand-ins for our classes of that time."""

import io
import json
import zipfile
from collections.abc import Collection
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from heldout.model.predictors.single_tree import TREE_TYPES
from heldout.splits.stored import SCHEMES
from heldout.storage import skops_file
from heldout.storage.format_1 import stand_ins

SCHEMA = "schema.json"
FORMER_PACKAGES = ("heldout.models.", "heldout.dataset.")


def read_attributes(content: bytes) -> Any:
    """Read the file with no skops, and with a stand-in for each of scikit-learn's objects too.

    It therefore runs nothing, and does not depend on the version of scikit-learn.
    """
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return _value_of(json.loads(archive.read(SCHEMA)), archive)


def read_objects(content: bytes, trust: Collection[str]) -> Any:
    """Read the file with skops, so that the user's own estimators are real objects."""
    redirected = set()

    def redirect(node: dict[str, Any]) -> dict[str, Any]:
        module = node.get("__module__")
        if isinstance(module, str) and module.startswith(FORMER_PACKAGES):
            node["__module__"] = stand_ins.__name__
            redirected.add(f"{stand_ins.__name__}.{node['__class__']}")
        return node

    rewritten = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(rewritten, "w") as new:
        new.writestr(SCHEMA, json.dumps(json.loads(old.read(SCHEMA), object_hook=redirect)))
        for name in set(old.namelist()) - {SCHEMA}:
            new.writestr(name, old.read(name))
    stand_in_names = {name for name in redirected if name.rpartition(".")[2][0].isupper()}
    return skops_file.loads(rewritten.getvalue(), {*trust, *stand_in_names})


def _value_of(node: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    content = node.get("content")
    match node["__loader__"], content:
        case "JsonNode", str():
            return json.loads(content)
        case "DictNode", dict():
            return {key: _value_of(item, archive) for key, item in content.items()}
        case "ListNode", list():
            return [_value_of(item, archive) for item in content]
        case "TupleNode", list():
            return tuple(_value_of(item, archive) for item in content)
        case "NdArrayNode", list():
            return np.array([_value_of(item, archive) for item in content], dtype=object)
        case "NdArrayNode", _:
            array = np.load(io.BytesIO(archive.read(node["file"])), allow_pickle=False)
            return array if node["__class__"] == "ndarray" else array.item()
        case "SparseMatrixNode", _:
            return sparse.load_npz(io.BytesIO(archive.read(node["file"])))
        case "TreeNode", dict():
            return _scikit_tree(_value_of(content, archive))
        case "ObjectNode", dict():
            return _object_of(node["__module__"], node["__class__"], _value_of(content, archive))
    return stand_ins.StandIn()  # such as a random generator, on which no prediction depends


def _object_of(module: str, name: str, attributes: Any) -> Any:
    if module.startswith("heldout.") and name in SCHEMES:
        return SCHEMES[name](**attributes)
    if module.startswith("heldout.") and name in TREE_TYPES:
        tree = TREE_TYPES[name]()
        tree.__setstate__(attributes)
        skops_file.restore_costs(tree)
        return tree
    if not module.startswith(("heldout.", "sklearn.")) or not isinstance(attributes, dict):
        return stand_ins.StandIn()
    stand_in = stand_ins.stand_in_type(name)()
    vars(stand_in).update(attributes)
    return stand_in


def _scikit_tree(state: dict[str, Any]) -> SimpleNamespace:
    """Give the arrays of a stored ``Tree`` the names that a live one has for them."""
    nodes = state["nodes"]
    return SimpleNamespace(
        children_left=nodes["left_child"],
        children_right=nodes["right_child"],
        feature=nodes["feature"],
        threshold=nodes["threshold"],
        impurity=nodes["impurity"],
        weighted_n_node_samples=nodes["weighted_n_node_samples"],
        value=state["values"],
    )
