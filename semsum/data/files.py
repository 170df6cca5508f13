"""Opens files, gzipped or not. The path "-" is standard input or output."""

import gzip
import io
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

StrPath = str | os.PathLike[str]

# Some 160,000 words: thirty times a long article.
MAX_LINE_CHARACTERS = 1_000_000


def display_name(path: StrPath) -> str:
    return "standard input" if path == "-" else str(path)


def is_gzipped(path: StrPath) -> bool:
    return Path(path).suffix.lower() == ".gz"


@contextmanager
def open_bytes(path: StrPath) -> Iterator[Any]:
    """Opens a file for reading, and names it in the errors that its bytes can cause."""
    try:
        if path == "-":
            # Not sys.stdin.buffer: Python aborts at exit if another thread is waiting on that.
            with open(sys.stdin.fileno(), "rb", closefd=False) as file:
                yield file
        else:
            with gzip.open(path) if is_gzipped(path) else open(path, "rb") as file:
                yield file
    except UnicodeDecodeError:
        raise ValueError(f"{display_name(path)}: not UTF-8 text. Save it with the UTF-8 encoding.") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise ValueError(f"{path}: not a complete gzip file ({error}).") from None


@contextmanager
def open_text(path: StrPath) -> Iterator[IO[str]]:
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", newline="") as text:
        yield text


def read_lines_with_ends(path: StrPath) -> Iterator[str]:
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS + 2), ""), 1):
            if len(line.rstrip("\r\n")) > MAX_LINE_CHARACTERS:
                raise ValueError(
                    f"{display_name(path)}, line {number}: "
                    f"longer than the limit of {MAX_LINE_CHARACTERS:,} characters."
                )
            if "\0" in line:
                raise ValueError(
                    f"{display_name(path)}, line {number}: holds a NUL byte, so it is not UTF-8 text. "
                    "Save it with the UTF-8 encoding."
                )
            yield line


def read_lines(path: StrPath) -> Iterator[str]:
    """Each line of a text file without its line end, blank lines included."""
    return (line.rstrip("\r\n") for line in read_lines_with_ends(path))


@contextmanager
def atomic_output(path: StrPath | None, binary: bool = False) -> Iterator[IO[Any]]:
    """A file to write, which takes its name only if the block succeeds. None is standard output."""
    if path is None or path == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")  # whatever the locale
        yield sys.stdout.buffer if binary else sys.stdout
        return
    with ExitStack() as stack:
        # A device or a named pipe must be written to, not replaced.
        if Path(path).exists() and not Path(path).is_file():
            file: Any = stack.enter_context(open(path, "wb"))
        else:
            file = stack.enter_context(_replacement(path))
        if is_gzipped(path):
            file = stack.enter_context(gzip.GzipFile(Path(path).name, "wb", fileobj=file))
        yield file if binary else stack.enter_context(io.TextIOWrapper(file, encoding="utf-8", newline=""))


@contextmanager
def _replacement(path: StrPath) -> Iterator[IO[bytes]]:
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        with open(partial, "wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
