"""The running command as a line that can be typed again."""

from typing import Any

import click
from click.core import ParameterSource

from heldout.errors import shell_word

WITHOUT_EFFECT_ON_THE_RESULT = ("out", "force", "as_json", "strict", "jobs", "scheduler")


def command_line() -> str:
    """Return the command with the flags that were typed, if they bear on its result."""
    context = click.get_current_context()
    words = ["heldout", str(context.command.name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        was_typed = context.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if not was_typed or name in WITHOUT_EFFECT_ON_THE_RESULT:
            continue
        values = context.params[name] if parameter.multiple else [context.params[name]]
        for value in values:
            if isinstance(parameter, click.Option):
                words.append(parameter.opts[0])
            words += _as_typed(name, value)
    return " ".join(map(shell_word, words))


def _as_typed(name: str, value: Any) -> list[str]:
    """Return the words that follow a flag to give it this value."""
    if name == "rows":
        return [":".join("" if end is None else str(end) for end in value)]
    if name == "values":
        return [",".join(map(str, value))]
    if value is True:
        return []
    if isinstance(value, tuple):
        return [str(part) for part in value]
    return [str(value)]
