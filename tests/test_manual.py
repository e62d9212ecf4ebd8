"""The manual's examples run, and print what it shows."""

import doctest
import importlib
import json
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import pytest

import heldout
from heldout.analyses.checks.run import CODES
from heldout.analyses.summary import FIGURES
from heldout.cli import main
from heldout.learners.catalogue import BUILT_IN
from heldout.tasks.catalogue import built_in_metrics

ROOT = Path(__file__).parents[1]
GUIDES = [ROOT / "README.md", ROOT / "docs/tutorial.md", *sorted(ROOT.glob("docs/guides/*.md"))]
PAGES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")]
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text(encoding="utf-8"))


def example(name):
    return runpy.run_path(f"{ROOT}/examples/{name}.py", run_name="__main__")


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
@pytest.mark.slow
def test_a_guide_prints_what_it_shows(page, cli):
    example("tables")
    for step in "".join(blocks(page, "console")).split("$ heldout ")[1:]:
        command, _, shown = step.partition("\n")
        printed = cli(*shlex.split(command)).stdout
        assert doctest.OutputChecker().check_output(shown or "...", printed, LOOSELY), printed
    for config in blocks(page, "toml"):
        Path("run.toml").write_text(config)
        summary = json.loads(cli("evaluate", "loans.csv", "--config", "run.toml", "--json").stdout)
        fitted = {
            each["name"].partition("[")[0] for each in summary["models"] if not each["failure"]
        }
        assert fitted == {*tomllib.loads(config)["models"], "baseline"}
    code = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, "", "", 0)
    assert not doctest.DocTestRunner(optionflags=LOOSELY).run(code).failed
    if page.stem == "tutorial":
        pictures = re.findall(r"\(pictures/(.*?)\)", page.read_text(encoding="utf-8"))
        assert sorted(pictures) == sorted(each.name for each in Path().glob("*.png"))


@pytest.mark.parametrize(
    "module", sorted({getattr(heldout, n).__module__ for n in heldout.__all__})
)
def test_the_examples_in_docstrings(module):
    assert not doctest.testmod(importlib.import_module(module), optionflags=LOOSELY).failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / link if link else page
        assert target.exists()
        if anchor:
            text = target.read_text(encoding="utf-8").lower().replace("-", " ")
            assert f"# {anchor.replace('-', ' ')}\n" in text


def test_the_reference_leaves_nothing_out():
    def named(page):
        text = (ROOT / "docs" / "reference" / f"{page}.md").read_text(encoding="utf-8")
        return set(re.findall(r"`([\w-]+)", text))

    assert {*heldout.__all__, *built_in_metrics(), *BUILT_IN, *FIGURES} <= named("api")
    assert set(main.commands) <= named("commands")
    assert set(CODES) <= named("findings")


@pytest.mark.usefixtures("cli")
class TestScripts:
    def test_a_deep_tree_overfits(self):
        assert example("overfitting_against_depth")["diagnosis"].verdict.startswith("Overfitting")

    def test_pruning_finds_the_first_bit(self):
        found = example("first_bit")
        assert (found["full"], found["pruned"]) == pytest.approx((0.625, 0.75), abs=0.01)

    def test_bias_is_traded_for_variance(self):
        parts = example("bias_against_variance")["diagnosis"].bias_variance()
        assert parts.bias.iloc[0] > parts.bias.iloc[-1]
        assert parts.variance.iloc[0] < parts.variance.iloc[-1]

    def test_leaves_help_a_linear_model(self, capsys):
        example("trees_as_features")
        assert re.search(r"linear +linear with leaves .* worse", capsys.readouterr().out)
