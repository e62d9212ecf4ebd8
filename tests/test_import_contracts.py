"""Each import contract of ``pyproject.toml`` fails on the imports that it is there to stop."""

import itertools
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

pytest.importorskip("importlinter", reason="import-linter comes with the extra dev")

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
CONTRACTS = SETTINGS["tool"]["importlinter"]["contracts"]
PACKAGE = ROOT / "src" / "heldout"


def source_of(module, root=PACKAGE.parent):
    return root.joinpath(*module.split(".")).with_suffix(".py")


def module_in(name):
    """A module that holds code: a contract could guard a package's ``__init__`` alone."""
    if source_of(name).exists():
        return name
    modules = sorted(source_of(name).with_suffix("").glob("[a-z]*.py"))
    return f"{name}.{modules[0].stem}"


def upward_and_sideways(contract):
    layers = [
        [f"heldout.{name.strip()}" for name in each.split("|")] for each in contract["layers"]
    ]
    for upper, lower in itertools.pairwise(layers):
        yield from itertools.product(lower, upper)
    for layer in layers:
        yield from itertools.permutations(layer, 2)


def from_outside(contract):
    names = (f"heldout.{path.stem}" for path in PACKAGE.glob("[a-z]*") if path.suffix != ".typed")
    insiders = {*contract["allowed_importers"], *contract["protected_modules"]}
    return itertools.product(sorted(set(names) - insiders), contract["protected_modules"])


def forbidden(contract):
    return itertools.product(contract["source_modules"], contract["forbidden_modules"])


VIOLATIONS = {"layers": upward_and_sideways, "protected": from_outside, "forbidden": forbidden}


def lint(root, contract):
    """Check one contract on the copy of the package in ``root``."""
    return subprocess.run(
        [
            Path(sys.executable).with_name("lint-imports"),
            "--no-cache",
            "--contract",
            contract["id"],
        ],
        cwd=root,
        env=os.environ | {"PYTHONPATH": str(root), "COLUMNS": "300"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("contract", CONTRACTS, ids=lambda contract: contract["id"])
def test_a_contract_names_every_import_that_breaks_it(contract, tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "heldout", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    imports = [tuple(map(module_in, pair)) for pair in VIOLATIONS[contract["type"]](contract)]
    assert imports
    before = lint(tmp_path, contract).stdout
    for importer, imported in imports:
        with source_of(importer, tmp_path).open("a") as source:
            source.write(f"import {imported}\n")

    after = lint(tmp_path, contract)

    assert after.returncode == 1
    for importer, imported in imports:
        assert f"{importer} -> {imported} " not in before
        assert f"{importer} -> {imported} " in after.stdout
