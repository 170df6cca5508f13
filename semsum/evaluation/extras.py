"""The check for the packages of the `metrics` extra."""

from importlib.util import find_spec


class MissingExtraError(ImportError, ValueError):
    """Also a ValueError, so that the command line prints it as one line."""


def require_extra(module: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f'{module} is not installed. In semsum\'s folder, run: pip install ".[metrics]"'
        )
