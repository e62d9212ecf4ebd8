"""How often the checks find a planted fault, how often they warn falsely, and what they cost.

Each is measured twice: on the sets that the thresholds were fixed on, and on others that were
chosen afterwards; and both with the columns' own names and with ``c1``, ``c2`` and so on. Name
``planted`` or ``untouched`` to measure only that.
"""

import sys
import time
from importlib import import_module
from importlib.util import find_spec
from unittest import mock

import numpy as np
import reference_data
from measuring import table
from planted import FAULTS, plant
from sklearn import datasets
from threadpoolctl import threadpool_limits

import heldout
from heldout.analyses.checks.run import run_checks

FIRST_SETS = (
    *("credit-g", "diabetes", "vote", "breast-cancer", "glass", "ionosphere", "segment"),
    *("cpu.with.vendor", "concrete", "ames"),
)
LATER_SETS = ("soybean", "aSAH", "adult", "diamonds", "flights", "hotel")
MOST_ROWS_OF_LATER_SETS = 1_500
OF_SCIKIT_LEARN = ("iris", "wine", "breast_cancer", "digits", "diabetes")
OF_STATSMODELS = {
    "anes96": {"y": "vote"},
    "cancer": {"y": "cancer"},
    "ccard": {"y": "AVGEXP"},
    "engel": {"y": "foodexp"},
    "fair": {"y": "affairs"},
    "grunfeld": {"y": "invest", "groups": "firm", "time": "year"},
    "modechoice": {"y": "choice", "groups": "individual"},
    "randhie": {"y": "mdvis"},
    "star98": {"y": "NABOVE", "drop": "NBELOW"},
    "statecrime": {"y": "murder"},
}
KNOWN = [
    ("aSAH", "target-leak", "gos6"),
    ("vowel", "repeated-entity", "speaker"),
    ("chicago", "undeclared-time", "date"),
]
TRUE_WARNINGS = {
    ("weather", "no-better-than-baseline"): "14 rows",
    ("linnerud", "no-better-than-baseline"): "20 rows",
    ("statecrime", "no-better-than-baseline"): "51 rows",
    ("ccard", "no-better-than-baseline"): "72 rows",
    ("star98", "no-better-than-baseline"): "RMSE within 5% of the baseline's",
    ("grunfeld", "no-better-than-baseline"): "last year's value has half the error",
    ("indomethacin", "no-better-than-baseline"): "AUC 0.5 on new sites",
    ("indomethacin", "few-groups"): "4 sites",
    ("grunfeld", "few-groups"): "11 firms",
    ("vowel", "few-groups"): "15 speakers",
    ("adult", "far-values"): "99999 is a code for a gain that was cut off",
    ("diamonds", "far-values"): "a depth of 31.8 mm is a slip for 3.18",
    ("randhie", "undeclared-time"): "the years of one person follow each other",
    ("hotel", "worsening-score"): "the error triples",
}
"""Every other warning or error on an untouched set counts as false."""


def findings(frame, target="y"):
    features = frame.columns.drop(target)  # an identifier that is left out has no finding
    return heldout.evaluate("tree", frame, target, cv=5, keep=features).findings


def nameless(frame, kept=("y",)):
    """Rename all other columns to c1, c2 and so on."""
    names = {name: f"c{k}" for k, name in enumerate(frame, 1) if name not in kept}
    return frame.rename(columns=names)


def without_names(sets):
    for name, frame, roles in sets:
        with_roles = [column for role in roles.values() for column in np.ravel(role)]
        yield name, nameless(frame, with_roles), roles


def known_faults(reference):
    for name, code, column in KNOWN:
        found = findings(
            heldout.read_table(reference.path(name)), reference.manifest[name]["target"]
        )
        yield name, code, any(f.code == code and column in f.columns for f in found)


def bundled(name):
    return getattr(datasets, f"load_{name}")(as_frame=True)


def first_tables(reference):
    return {name: X.assign(y=y) for name in FIRST_SETS for X, y in [reference.xy(name)]}


def later_tables(reference):
    tables = {name: X.assign(y=y) for name in LATER_SETS for X, y in [reference.xy(name)]}
    for name in ("iris", "wine", "breast_cancer", "diabetes"):
        X, y = bundled(name).data, bundled(name).target
        tables[name] = X.assign(y=y if name == "diabetes" else "class " + y.astype(str))
    return {
        name: frame.sample(min(len(frame), MOST_ROWS_OF_LATER_SETS), random_state=0)
        for name, frame in tables.items()
    }


def found_rates(tables, seed, named):
    """Yield a table row for each code. A set that draws the code unspoilt is left out of it."""
    unspoilt = {
        name: {f.code for f in findings(named(plant(lambda frame, _: frame, frame, seed)))}
        for name, frame in tables.items()
    }
    for code, faults in FAULTS.items():
        severities = {
            f"{fault.__name__} in {name}": {
                f.severity for f in findings(named(spoilt)) if f.code == code
            }
            for fault in faults
            for name, frame in tables.items()
            if code not in unspoilt[name] and (spoilt := plant(fault, frame, seed)) is not None
        }
        missed = [case for case, found in severities.items() if not found]
        warned = sum(bool(found - {"note"}) for found in severities.values())
        yield code, len(severities), len(severities) - len(missed), warned, ", ".join(missed)


def first_untouched(reference):
    for name, entry in (reference.manifest | reference.more).items():
        frame = heldout.read_table(reference.path(name)).drop(columns=entry["drop"])
        roles = {"y": entry["target"], "groups": entry.get("group"), "time": entry.get("time")}
        yield name, frame, roles
    for name in OF_SCIKIT_LEARN:
        yield f"load_{name}", bundled(name).frame, {"y": "target"}
    yield (
        "linnerud",
        bundled("linnerud").frame,
        {"y": "Weight", "drop": ["Waist", "Pulse"], "task": "regression"},
    )


def later_untouched():
    for name, roles in OF_STATSMODELS.items():
        yield name, import_module(f"statsmodels.datasets.{name}").load_pandas().data, roles


def timed_run(frame, roles):
    """Return a run's findings, its CPU seconds, and those that its checks took."""
    in_checks = []

    def timed_checks(*arguments):
        started = time.process_time()
        found = run_checks(*arguments)
        in_checks.append(time.process_time() - started)
        return found

    has_roles = roles.get("groups") or roles.get("time")
    with mock.patch.object(import_module("heldout.api.evaluate"), "run_checks", timed_checks):
        started = time.process_time()
        result = heldout.evaluate(["linear", "tree"], frame, cv="auto" if has_roles else 5, **roles)
    return result.findings, time.process_time() - started, sum(in_checks)


def report_untouched(sets):
    runs = {name: timed_run(frame, roles) for name, frame, roles in sets}
    warnings = [
        (name, f.code, TRUE_WARNINGS.get((name, f.code), "FALSE"))
        for name, (found, *_) in runs.items()
        for f in found
        if f.severity != "note"
    ]
    table(["set", "warning or error", "true because of"], warnings)
    n_false = sum(reason == "FALSE" for *_, reason in warnings)
    print(f"\nFalse warnings: {n_false} in {len(runs)} sets.")
    _, seconds, in_checks = zip(*runs.values(), strict=True)
    print(f"The checks took {sum(in_checks) / sum(seconds):.1%} of {sum(seconds):.0f} CPU seconds.")
    costly = [f"{name} ({b:.2f} of {a:.2f} s)" for name, (_, a, b) in runs.items() if b > a / 10]
    print(f"Above 10%: {', '.join(costly) or 'none'}.")


def main(parts):
    reference = reference_data.required()
    table(["set", "known fault", "found"], known_faults(reference))
    if "planted" in parts:
        header = ["fault", "planted", "found", "as a warning or error", "missed"]
        for names, named in (("their own names", lambda frame: frame), ("no names", nameless)):
            print(f"\nPlanted in the sets that the thresholds were fixed on, with {names}:")
            table(header, found_rates(first_tables(reference), 0, named))
            print(f"\nPlanted in sets chosen afterwards, with {names}:")
            table(header, found_rates(later_tables(reference), 1, named))
    if "untouched" in parts:
        for names, named in (("their own names", iter), ("no names", without_names)):
            print(f"\nThe untouched sets that the thresholds were fixed on, with {names}:")
            report_untouched(named(first_untouched(reference)))
            if find_spec("statsmodels") is None:
                print("\nInstall statsmodels for the untouched sets that were chosen afterwards.")
            else:
                print(f"\nUntouched sets chosen afterwards, with {names}:")
                report_untouched(named(later_untouched()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1:] or ["planted", "untouched"])
