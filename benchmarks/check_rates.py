"""How often the checks find a planted fault, and how often they raise a false alarm."""

import reference_data
from measuring import table
from planted import FAULTS, plant

import heldout

SETS = (
    "credit-g",
    "diabetes",
    "vote",
    "breast-cancer",
    "glass",
    "ionosphere",
    "segment",
    "cpu.with.vendor",
    "concrete",
    "ames",
)
KNOWN = [
    ("aSAH", "target-leak", "gos6"),
    ("vowel", "repeated-entity", "speaker"),
    ("chicago", "undeclared-time", "date"),
]


def findings(frame, target="y", **roles):
    return heldout.evaluate("tree", frame, target, cv=5, **roles).findings


def found_rates(reference, sets=SETS):
    tables = {name: X.assign(y=y) for name in sets for X, y in [reference.xy(name)]}
    for code, faults in FAULTS.items():
        spoilt = {
            (f.__name__, name): plant(f, frame, 0) for f in faults for name, frame in tables.items()
        }
        hits = {
            key: code in [f.code for f in findings(frame)]
            for key, frame in spoilt.items()
            if frame is not None
        }
        yield code, len(hits), [key for key, hit in hits.items() if not hit]


def false_alarms(reference):
    for name, entry in reference.manifest.items():
        frame = heldout.read_table(reference.path(name)).drop(columns=entry["drop"])
        found = findings(frame, entry["target"], groups=entry.get("group"), time=entry.get("time"))
        yield from (
            (name, f.code) for f in found if f.severity == "error" or f.code == "target-leak"
        )


def known_faults(reference):
    for name, code, column in KNOWN:
        found = findings(
            heldout.read_table(reference.path(name)), reference.manifest[name]["target"]
        )
        yield name, code, any(f.code == code and column in f.columns for f in found)


def main():
    reference = reference_data.required()
    rows = (
        [code, n, f"{1 - len(missed) / n:.0%}", ", ".join(" in ".join(key) for key in missed)]
        for code, n, missed in found_rates(reference)
    )
    table(["fault", "planted", "found", "missed"], rows)
    print(
        f"\nFalse errors or leaks in {len(reference.manifest)} untouched sets:",
        list(false_alarms(reference)),
    )
    table(["set", "known fault", "found"], known_faults(reference))


if __name__ == "__main__":
    main()
