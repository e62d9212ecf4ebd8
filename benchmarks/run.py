"""Run every benchmark, or those that are named. Use a machine that is otherwise idle."""

import subprocess
import sys
from pathlib import Path

import reference_data

WITHOUT_REFERENCE_DATA = (
    *("tree_speed", "tree_accuracy", "tuning_speed", "scoring_speed", "diagnosis_speed"),
    *("reading_speed", "small_files", "whole_command", "explaining_time", "learner_speed"),
    *("coverage_of_intervals", "comparisons", "alarms", "drivers"),
    *("survival_speed", "coverage_of_targets", "coverage_of_series", "forecast_speed"),
    *("coverage_of_decisions", "cliffs"),
)
"""These run without it, and each says which of its parts it skips."""
WITH_REFERENCE_DATA = (
    *("everyday_case", "check_rates", "model_accuracy", "coverage_of_auto", "ranges"),
    *("contributions", "monitoring", "far_values", "target_accuracy", "forecast_accuracy"),
    *("advice", "weak_spots", "model_tree"),
)
NAMES = (*WITHOUT_REFERENCE_DATA, *WITH_REFERENCE_DATA)
"""``against_autogluon`` needs an environment of its own, and so is run by itself."""


def main(names):
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"There is no benchmark {unknown[0]}. There are {', '.join(NAMES)}.")
    failed = []
    for name in names:
        print(f"\n## {name}", flush=True)
        if name in WITH_REFERENCE_DATA and reference_data.find() is None:
            print(f"\nSkipped: {reference_data.UNSET}.")
            continue
        # Folds are expected to hold new categories, and those warnings would bury the tables.
        script = Path(__file__).with_name(f"{name}.py")
        if subprocess.run([sys.executable, "-W", "ignore::UserWarning", script]).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
