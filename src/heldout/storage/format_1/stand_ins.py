"""Objects that hold the attributes of a stored object, and have none of its behaviour."""

from functools import cache


class StandIn:
    """Its class has the name of the class that was stored."""


@cache
def stand_in_type(name: str) -> type[StandIn]:
    return type(name, (StandIn,), {"__module__": __name__})


def __getattr__(name: str) -> type[StandIn]:
    """Let skops find a stand-in for any class, once a file's paths point at this module."""
    if not name[0].isupper():
        raise AttributeError(name)
    return stand_in_type(name)
