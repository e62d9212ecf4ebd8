"""What programs may rely on. A line of ``public_surface.txt`` may be added, but never removed."""

import dataclasses
import inspect
import re
from pathlib import Path

import click

import heldout
from heldout.analyses.checks.findings import Finding
from heldout.analyses.checks.run import CODES
from heldout.analyses.summary import FIGURES
from heldout.cli import main
from heldout.learners.catalogue import BUILT_IN
from heldout.model.model import BLEND
from heldout.tasks.catalogue import built_in_metrics
from heldout.tree.base import METHODS

ROOT = Path(__file__).parents[1]


def parameters(name, function):
    """One a line, with its place if it can be given by position."""
    yield f"{name}()"
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(given):
        where = "" if each.kind is each.KEYWORD_ONLY else f"{place}: "
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({where}{each.name}{default})"


def members(name, cls):
    for member in dir(cls):
        owner = next(base for base in cls.__mro__ if member in vars(base))
        value = vars(owner)[member]
        ours = owner.__module__.startswith("heldout") and not member.endswith("_request")
        if ours and not member.startswith("_"):
            is_method = inspect.isfunction(value) or isinstance(value, classmethod)
            path = f"{name}.{member}"
            yield from parameters(path, getattr(cls, member)) if is_method else [path]


def library():
    for name in heldout.__all__:
        value = getattr(heldout, name)
        made_by_verbs = name in ("Result", "Diagnosis", "InputError")
        yield from [name] if made_by_verbs else parameters(name, value)
        if inspect.isclass(value):
            yield from members(name, value)
    yield from (f"finding.{field.name}" for field in dataclasses.fields(Finding))


def commands():
    for name in main.list_commands(None):
        for each in main.get_command(None, name).params:
            choices = each.type.choices if isinstance(each.type, click.Choice) else [""]
            yield from (f"heldout {name} {each.opts[0]} {choice}".strip() for choice in choices)


def names():
    kinds = {
        "metric": built_in_metrics(),
        "model": [*BUILT_IN, BLEND],
        "pruning": METHODS,
        "plot": FIGURES,
        "code": CODES,
    }
    return (f"{kind} {name}" for kind, listed in kinds.items() for name in listed)


def is_shown(line, words):
    """Whether the manual has the last name of a line, such as its keyword or its choice."""
    return re.findall(r"[\w-]+", line.partition("=")[0])[-1] in words


def test_all_that_the_manual_shows_is_pinned_and_still_there():
    pages = [ROOT / "README.md", ROOT / "docs/methods.md", *ROOT.glob("docs/*/*.md")]
    manual = " ".join(page.read_text(encoding="utf-8") for page in pages)
    words = {*re.findall(r"[\w-]+", manual), *re.findall(r"\w+", manual)}
    shown = {line for line in (*library(), *commands(), *names()) if is_shown(line, words)}
    assert shown == set(Path(__file__).with_name("public_surface.txt").read_text().splitlines())
