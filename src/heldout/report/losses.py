"""A diagnosis's bias and variance, arranged for its table and its figure."""

from math import isnan

from heldout.report.wording import setting_text
from heldout.summary.diagnosis import DiagnosisSummary


def loss_parts(summary: DiagnosisSummary) -> dict[str, list[float]]:
    """Return the parts that add up to the loss, by their titles. The variance comes last."""
    rows = summary.bias_variance
    if all(isnan(row.bias) for row in rows):
        parts = {"bias and noise": [row.bias_and_noise for row in rows]}
    else:
        parts = {"noise": [row.noise for row in rows], "bias": [row.bias for row in rows]}
    return parts | {"variance": [row.variance for row in rows]}


def value_names(summary: DiagnosisSummary) -> list[str]:
    """Name each row by its value of the setting, or by the model where no setting was varied."""
    if summary.param is None:
        return [summary.model for _ in summary.bias_variance]
    return [setting_text(row.value) for row in summary.bias_variance]
