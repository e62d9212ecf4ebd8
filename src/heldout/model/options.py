"""The arguments of ``Prepared`` and ``Tuned``, which a model keeps so that it can be refitted."""

from typing import Any, Self

from heldout.plain_data import AnyValue, require
from heldout.splits.stored import is_scheme, scheme_as_data, scheme_from_data


class Options(AnyValue):
    """A dict from name to value, in which our own schemes of splits count as plain data."""

    def to_json(self, attachments: list[Any]) -> Any:
        options = dict(self.value)
        if is_scheme(options.get("cv")):
            options["cv"] = scheme_as_data(options["cv"])
        return AnyValue(options).to_json(attachments)

    @classmethod
    def from_json(cls, stored: Any, attachments: list[Any]) -> Self:
        options = AnyValue.from_json(stored, attachments).value
        require(isinstance(options, dict), "the options must have names")
        if isinstance(options.get("cv"), dict):
            options["cv"] = scheme_from_data(options["cv"])
        return cls(options)
