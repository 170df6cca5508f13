"""Writes a table's rows again, with added columns, in any supported format."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import simplejson

from .files import StrPath, atomic_output
from .tables import Row, Table, format_of

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_PARQUET_GROUP_ROWS = 8192


def write_table(path: StrPath | None, source: Table, added: Sequence[str], rows: Iterable[Row]) -> None:
    """Writes in the format that `path` names, or else in the source's. Text has only the added columns."""
    to_terminal = path is None or path == "-"
    format = format_of(path or "-") or source.format
    if format == "parquet" and to_terminal:
        format = "jsonl"
    with atomic_output(path, binary=format == "parquet") as file:
        if format == "parquet":
            _write_parquet(file, source, added, rows)
        elif format in ("csv", "tsv"):
            _write_delimited(file, source, added, _flushing(file, rows), format)
        elif format == "json":
            _write_json(file, _flushing(file, rows))
        elif format == "jsonl":
            file.writelines(_json(row) + "\n" for row in _flushing(file, rows))
        else:
            for row in _flushing(file, rows):
                print(*("" if row[key] is None else row[key] for key in added), sep="\t", file=file)


def _flushing(file: IO[str], rows: Iterable[Row]) -> Iterator[Row]:
    """Whoever reads a pipe gets each row before the next is waited for."""
    is_pipe = not file.seekable()
    for row in rows:
        yield row
        if is_pipe:
            file.flush()


def _json(value: Any) -> str:
    text = simplejson.dumps(value, ensure_ascii=False, allow_nan=True, encoding=None, default=str)
    # Half of a surrogate pair, as in a cut-off emoji, goes back to the escape that it was read from.
    return text.encode(errors="backslashreplace").decode()


def _write_json(file: IO[str], rows: Iterable[Row]) -> None:
    file.write("[")
    file.writelines(f"{',' if index else ''}\n{_json(row)}" for index, row in enumerate(rows))
    file.write("\n]\n")


def _write_delimited(
    file: IO[str], source: Table, added: Sequence[str], rows: Iterable[Row], format: str
) -> None:
    columns = [*source.columns, *added]
    separator = (source.separator if format == source.format else None) or {"csv": ",", "tsv": "\t"}[format]
    # Cells that came from a spreadsheet file go back as they were.
    unchanged = set(source.columns if source.format in ("csv", "tsv") else ())
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(column if column in unchanged else _as_cell(column) for column in columns)
    for row in _within(source, columns, rows):
        writer.writerow(row[key] if key in unchanged else _as_cell(row.get(key)) for key in columns)


def _as_cell(value: Any) -> Any:
    if isinstance(value, dict | list):
        return _json(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return "'" + value
    return value


def _write_parquet(file: IO[bytes], source: Table, added: Sequence[str], rows: Iterable[Row]) -> None:
    import pyarrow
    import pyarrow.parquet

    rows = _within(source, [*source.columns, *added], rows)
    groups = iter(lambda: list(islice(rows, _PARQUET_GROUP_ROWS)), [])
    first = next(groups, [])

    def inferred(column: str) -> Any:
        kind = pyarrow.array([row.get(column) for row in first]).type
        return pyarrow.field(column, pyarrow.string() if pyarrow.types.is_null(kind) else kind)

    try:
        fields = [*(source.schema or map(inferred, source.columns)), *map(inferred, added)]
        schema = pyarrow.schema(fields, source.schema.metadata if source.schema else None)
        with pyarrow.parquet.ParquetWriter(file, schema) as writer:
            for group in chain([first], groups):
                writer.write_table(pyarrow.Table.from_pylist(group, schema))
    except (pyarrow.ArrowException, OverflowError) as error:
        raise ValueError(
            f"{source.name}: a column's values do not fit one Parquet type ({error}). Write JSON Lines."
        ) from None


def _within(source: Table, columns: Sequence[str], rows: Iterable[Row]) -> Iterator[Row]:
    """Refuses a key that first turns up after the header is written, rather than drop it."""
    known = set(columns)
    for number, row in enumerate(rows, 1):
        if extra := row.keys() - known:
            raise ValueError(
                f'{source.name}, row {number}: "{min(extra)}" is not in the first rows. Write JSON Lines.'
            )
        yield row
