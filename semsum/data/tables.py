"""Reads any supported file as a stream of rows."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson
import simplejson

from .delimited import read_delimited
from .files import StrPath, display_name, is_gzipped, open_bytes, open_text, read_lines

Row = dict[str, Any]

FORMATS = ("text", "csv", "tsv", "json", "jsonl", "parquet")
_FORMAT_OF_SUFFIX = {f".{name}": name for name in FORMATS} | {".txt": "text", ".ndjson": "jsonl"}
_OFFICE_SUFFIXES = {".xlsx", ".xls", ".ods", ".numbers", ".docx", ".doc", ".odt", ".pdf"}
_SAMPLE_ROWS = 100


@dataclass
class Table:
    """A file's rows, which can be read once. A text file has the one column `document`."""

    name: str
    format: str
    columns: list[str]
    rows: Iterator[Row]
    sample: list[Row] = field(default_factory=list)  # the first rows, which `rows` also yields
    separator: str | None = None  # CSV and TSV
    schema: Any = None  # Parquet


def format_of(path: StrPath) -> str | None:
    """The format that a file's name states, if any."""
    suffix = Path(Path(path).stem if is_gzipped(path) else path).suffix.lower()
    if suffix in _OFFICE_SUFFIXES:
        raise ValueError(f"{path}: {suffix} files are not supported. Use CSV or plain text.")
    return _FORMAT_OF_SUFFIX.get(suffix)


def read_table(path: StrPath, format: str | None = None, likely_columns: Collection[str] = ()) -> Table:
    """Opens a file. `likely_columns` help to tell a header from a title above it."""
    table = Table(display_name(path), format or format_of(path) or "text", [], iter(()))
    if table.format == "text":
        table.columns, table.rows = ["document"], ({"document": line} for line in read_lines(path))
    elif table.format in ("csv", "tsv"):
        table.columns, table.rows, table.separator = read_delimited(path, likely_columns)
    elif table.format == "parquet":
        batches = _read_parquet(path)
        table.schema = next(batches)
        table.columns, table.rows = table.schema.names, chain.from_iterable(batches)
    else:
        values = _read_json(path) if table.format == "json" else _read_json_lines(path)
        table.rows = _json_rows(table.name, values)
    # A pipe's second row may not come until the first is answered.
    table.sample = list(islice(table.rows, _SAMPLE_ROWS if Path(path).is_file() else 1))
    table.rows = chain(table.sample, table.rows)
    table.columns = table.columns or list(dict.fromkeys(chain.from_iterable(table.sample)))
    return table


def _read_parquet(path: StrPath) -> Iterator[Any]:
    """Yields the schema, then lists of rows."""
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as file:
        try:
            parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            yield parquet.schema_arrow
            for batch in parquet.iter_batches(batch_size=1024):
                yield batch.to_pylist()
        except pyarrow.ArrowException as error:
            raise ValueError(f"{display_name(path)}: not a readable Parquet file ({error})") from None


def _read_json(path: StrPath) -> Iterator[Any]:
    """The items of a list, or a run of objects: `datasets` saves JSON Lines under the name .json."""
    with open_text(path) as file:
        source = SimpleNamespace(read=lambda size: file.read(size).encode())
        events = ijson.parse(source, multiple_values=True)
        try:
            first = next(events)
            yield from ijson.items(chain([first], events), "item" if first[1] == "start_array" else "")
        except ijson.JSONError as error:
            reason = " ".join(str(error).replace("(right here) ------^", "").split())
            raise ValueError(f"{display_name(path)}: not valid JSON ({reason}).") from None


def _read_json_lines(path: StrPath) -> Iterator[Any]:
    # Decimals keep a number's digits, where floats would round them.
    decoder = simplejson.JSONDecoder(parse_float=Decimal, allow_nan=True)
    for number, line in enumerate(read_lines(path), 1):
        if line.strip():
            try:
                yield decoder.decode(line)
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"{display_name(path)}, line {number}: not valid JSON ({getattr(error, 'msg', error)}). "
                    "JSON Lines has one whole object on each line."
                ) from None


def _json_rows(name: str, values: Iterable[Any]) -> Iterator[Row]:
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict | str):
            raise ValueError(f'{name}, row {number}: not an object such as {{"document": "..."}}.')
        yield value if isinstance(value, dict) else {"document": value}
