"""Learned state that saves itself. A class declares what it learns as annotated attributes:

    centre: Annotated[np.ndarray, Axes("link", "feature")]
    silence_db: Annotated[np.ndarray, Axes("link"), SavedAs("quiet")]
    temperature: float

An attribute is an array, a number, a dictionary of arrays or another record. One that may be None is then not saved.
Loading checks that axes of one name have one length throughout.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, ClassVar, NamedTuple, Self, get_args, get_origin, get_type_hints

import numpy as np

Arrays = dict[str, np.ndarray]


class Axes:
    """An array's shape: a name or a length for each axis."""

    def __init__(self, *axes: str | int) -> None:
        self._axes = axes

    def check(self, name: str, array: np.ndarray, lengths: dict[str, int]) -> None:
        """Raise ValueError unless `array` agrees with the `lengths` of the axes seen so far, and add its own."""
        wanted = [
            lengths.setdefault(axis, length) if isinstance(axis, str) else axis
            for axis, length in zip(self._axes, array.shape, strict=False)
        ]
        if array.ndim != len(self._axes) or list(array.shape) != wanted:
            raise ValueError(f"{name} has the wrong shape")


class SavedAs(NamedTuple):
    """The name in stored models, which must outlive an attribute's renaming. In a dictionary's, * is the key."""

    name: str


class Record:
    """The base of a dataclass whose fields are all learned."""

    prefix: ClassVar[str] = ""  # of its arrays' stored names

    def to_arrays(self) -> Arrays:
        return write_attributes(self, self.prefix)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], lengths: dict[str, int] | None = None) -> Self:
        """Undo `to_arrays`. Raise KeyError or ValueError where an array is missing or has the wrong shape."""
        return cls(**read_attributes(cls, arrays, cls.prefix, lengths))


class _Attribute(NamedTuple):
    name: str
    saved_as: str
    kind: Any
    optional: bool
    axes: Axes | None


def write_attributes(owner: object, prefix: str = "") -> Arrays:
    """Return the attributes that an object's class declares, as named arrays."""
    arrays: Arrays = {}
    for attribute in _declared(type(owner)):  # type: ignore[arg-type]
        name, value = prefix + attribute.saved_as, getattr(owner, attribute.name)
        if isinstance(value, Record):
            arrays |= value.to_arrays()
        elif isinstance(value, dict):
            arrays |= {name.replace("*", key): array for key, array in value.items()}
        elif value is not None:
            arrays[name] = np.atleast_1d(value)
    return arrays


def read_attributes(
    kind: type, arrays: Mapping[str, np.ndarray], prefix: str = "", lengths: dict[str, int] | None = None
) -> dict[str, Any]:
    """Undo `write_attributes`, giving each attribute's value by its name."""
    lengths = {} if lengths is None else lengths
    return {attribute.name: _read(attribute, arrays, prefix, lengths) for attribute in _declared(kind)}


def _read(attribute: _Attribute, arrays: Mapping[str, np.ndarray], prefix: str, lengths: dict[str, int]) -> Any:
    name = prefix + attribute.saved_as
    if attribute.kind is dict:
        return dict(matching(arrays, name))
    if issubclass(attribute.kind, Record):
        if attribute.optional and not any(stored.startswith(attribute.kind.prefix) for stored in arrays):
            return None
        return attribute.kind.from_arrays(arrays, lengths)
    if attribute.optional and name not in arrays:
        return None
    if attribute.kind is not np.ndarray:
        return attribute.kind(arrays[name].item())
    if attribute.axes:
        attribute.axes.check(name, arrays[name], lengths)
    return arrays[name]


def matching(arrays: Mapping[str, np.ndarray], pattern: str) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the arrays whose names fit a pattern with one *, each with what the * stood for."""
    start, end = pattern.split("*")
    for name, array in arrays.items():
        if name.startswith(start) and name.endswith(end):
            yield name.removeprefix(start).removesuffix(end), array


@cache
def _declared(kind: type) -> list[_Attribute]:
    attributes = []
    for name, hint in get_type_hints(kind, include_extras=True).items():
        if get_origin(hint) is ClassVar:
            continue
        held, *marks = get_args(hint) if get_origin(hint) is Annotated else (hint,)
        optional = isinstance(held, UnionType) and NoneType in get_args(held)
        if optional:
            held = get_args(held)[0]
        saved_as = next((mark.name for mark in marks if isinstance(mark, SavedAs)), name)
        axes = next((mark for mark in marks if isinstance(mark, Axes)), None)
        attributes.append(_Attribute(name, saved_as, get_origin(held) or held, optional, axes))
    return attributes
