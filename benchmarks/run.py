"""Run every benchmark, or those that are named. Use a machine that is otherwise idle."""

import subprocess
import sys
from pathlib import Path

NAMES = (
    *("tree_speed", "tree_accuracy", "tuning_speed", "scoring_speed", "diagnosis_speed"),
    *("reading_speed", "everyday_case", "check_rates", "whole_command", "coverage_of_intervals"),
    *("comparisons", "one_repeat", "small_files", "model_accuracy", "learner_speed"),
    *("coverage_of_auto", "ranges", "drivers", "contributions", "explaining_time", "monitoring"),
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        print(f"\n## {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py")], check=False)
