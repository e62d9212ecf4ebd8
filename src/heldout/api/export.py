"""Writing a run's model in a format that needs no Python."""

from importlib.util import find_spec

from heldout.data.column import Column
from heldout.data.input_spec import InputSpec
from heldout.errors import InputError, quoted, warn
from heldout.export.parts import NOT_OUR_OWN
from heldout.export.sql import as_sql
from heldout.model.model import Model
from heldout.run.model_files import UntrustedModelError
from heldout.run.output_files import OutputFile
from heldout.run.run import Run, inputs_of, model_of, training_of

MANY_LEVELS = 50
"""Where rare levels were not pooled, so many may well be names."""


def export_run(run: Run, out: OutputFile, dialect: str | None, *, with_rows: bool) -> None:
    """``Result.export`` describes the arguments."""
    suffix = out.path.suffix.lower()
    if suffix == ".onnx" and dialect is not None:
        raise InputError("A dialect is for SQL, and this file is ONNX. Leave it out.")
    summary, _ = training_of(run)
    if summary.season is not None:
        raise InputError(
            "A forecast cannot be exported, since it is made from each series' whole history. Run "
            "heldout predict with the run's folder instead."
        )
    try:
        model, schema, target = model_of(run), inputs_of(run), summary.empty_target()
    except UntrustedModelError:  # trusting it would not help
        raise InputError(NOT_OUR_OWN) from None
    exposure = _exposure_column(summary.roles.exposure, schema)
    if suffix == ".sql":
        content = as_sql(model, schema, target, dialect, exposure).encode()
    elif find_spec("onnx") is None:
        raise InputError("ONNX needs the package onnx. Install it with: pip install onnx")
    else:
        from heldout.export.onnx.model import as_onnx

        content = as_onnx(model, schema, target, exposure)
    if not with_rows:
        _check_holds_no_rows(model, pools_rare_levels=summary.pools_rare_levels)
    out.write(content)
    used = [column.name for column in schema.listed if not column.empty]
    if written := [name for name in used if name in schema.reading.written]:
        warn(
            f"The training file had its own way to write {quoted(written)}. The exported model "
            "takes plain numbers, durations in seconds, and dates as in 2024-12-31."
        )
    for finding in summary.errors:
        warn(f"Do not trust this model until the error {finding.code} of its run is fixed.")


def _exposure_column(role: str | bool | None, schema: InputSpec) -> Column | None:
    """One that was given as an array is called ``exposure``, unless a feature has that name."""
    if role is None:
        return None
    name = role if isinstance(role, str) else "exposure"
    while name != role and name in schema.names:
        name += "_"
    return Column(name, "number")


def _check_holds_no_rows(model: Model, *, pools_rare_levels: bool) -> None:
    allow = "To export it all the same, pass --with-rows (with_rows=True)."
    for part in model.parts:
        if part.predictor.holds_rows:
            raise InputError(
                f"This {part.learned.learner} model holds values of single training rows, which "
                f"anyone with the file could read. {allow}"
            )
        if not pools_rare_levels and part.schema is not None:
            many = [each.name for each in part.schema.columns if len(each.levels) > MANY_LEVELS]
            if many:
                raise InputError(
                    f"The model lists every level of {quoted(many)}, also those that one row or "
                    f"person has. Run it again to pool those. {allow}"
                )
