"""kernels.json, which names each kernel with the types of its arguments, so that it can be compiled before any call.

tests/list_kernels.py writes it. A run never relies on it: a kernel that it lacks is compiled when it is called.
"""

import json
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numba

types: Any = numba.types  # its type stubs are incomplete
LISTING = Path(__file__).with_name("kernels.json")
Entry = list[Any]  # a kernel's name, then the type of each argument


def listed() -> dict[str, list[Entry]]:
    """The entries by the use that first needs them, in the order in which it does."""
    return json.loads(LISTING.read_text())


def to_entry(dispatcher: Any, signature: tuple[Any, ...]) -> Entry:
    return [_full_name(dispatcher.py_func), *map(_spell, signature)]


def from_entry(entry: Entry) -> tuple[Any, tuple[Any, ...]]:
    """The kernel and its signature."""
    name, *arguments = entry
    return resolve_name(name), tuple(map(_parse, arguments))


def _full_name(thing: Any) -> str:
    return f"{thing.__module__}:{thing.__qualname__}"


def _spell(kind: Any) -> Any:
    """A number is "int64", an array "uint8 2 C" or "uint8 2 C readonly", a tuple a list, and a named one a dict."""
    if isinstance(kind, types.BaseNamedTuple):
        return {_full_name(kind.instance_class): [_spell(member) for member in kind]}
    if isinstance(kind, types.BaseTuple):
        return [_spell(member) for member in kind]
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    return str(kind)


def _parse(spelled: Any) -> Any:
    if isinstance(spelled, dict):
        ((name, members),) = spelled.items()
        return types.BaseTuple.from_types([_parse(member) for member in members], resolve_name(name))
    if isinstance(spelled, list):
        return types.BaseTuple.from_types([_parse(member) for member in spelled])
    name, *array = spelled.split()
    number = types.boolean if name == "bool" else getattr(types, name)
    return types.Array(number, int(array[0]), array[1], readonly="readonly" in array) if array else number
