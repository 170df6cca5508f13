"""Checks a recipe's keys and values against what a class declares."""

from collections.abc import Collection, Mapping
from difflib import get_close_matches
from inspect import signature
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    list: "a list",
    dict: "a mapping",
    NoneType: "null",
}
_YES_OR_NO = {"yes": True, "on": True, "no": False, "off": False}


def check_keys(given: Collection[str], known: Collection[str], place: str) -> None:
    for key in given:
        if key not in known:
            guesses = get_close_matches(str(key), known, n=1)
            hint = f' Did you mean "{guesses[0]}"?' if guesses else ""
            raise ValueError(f'{place} has an unknown key "{key}".{hint}')


def checked_settings(given: Mapping[str, Any], types: Mapping[str, Any], place: str) -> dict[str, Any]:
    """`given`, with each value in its declared type: 1e5 may be a whole number, and 2031 a name."""
    check_keys(given, types, place)
    return {key: _checked_value(key, value, types[key]) for key, value in given.items()}


def declared_types(cls: type) -> dict[str, Any]:
    return {name: parameter.annotation for name, parameter in signature(cls).parameters.items()}


def types_of_defaults(defaults: Mapping[str, Any]) -> dict[str, Any]:
    """For the library's configs, which take any key and any value."""
    return {key: Any if value is None else type(value) | None for key, value in defaults.items()}


def _checked_value(key: str, value: Any, annotation: Any) -> Any:
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else [annotation]
    allowed = [kind for choice in choices if (kind := get_origin(choice) or choice) in _TYPE_NAMES]
    is_plain = type(value) in _TYPE_NAMES
    if not is_plain or not set(allowed) - {NoneType} or type(value) in allowed:
        return value
    if type(value) is int and float in allowed:
        return value
    if type(value) is float and int in allowed and value.is_integer():
        return int(value)
    if type(value) is str and bool in allowed and value.lower() in _YES_OR_NO:
        return _YES_OR_NO[value.lower()]
    if type(value) is int and str in allowed:
        return str(value)
    expected = " or ".join(_TYPE_NAMES[kind] for kind in allowed if kind is not NoneType)
    raise ValueError(f'{key} takes {expected}, not "{value}".')
