"""Our schemes of splits as plain data, for the settings of stored models."""

from typing import Any

from heldout.errors import check_choice
from heldout.splits import schemes

SCHEMES = {
    scheme.__name__: scheme
    for scheme in (
        schemes.CrossValidation,
        schemes.Holdout,
        schemes.ForwardChaining,
        schemes.LeaveOneOut,
        schemes.Bootstrap,
    )
}


def is_scheme(value: Any) -> bool:
    return type(value) in SCHEMES.values()


def scheme_as_data(scheme: Any) -> dict[str, Any]:
    return {"scheme": type(scheme).__name__, **vars(scheme)}


def scheme_from_data(stored: dict[str, Any]) -> Any:
    fields = dict(stored)
    name = fields.pop("scheme", None)
    check_choice("scheme", name, SCHEMES)
    return SCHEMES[name](**fields)
