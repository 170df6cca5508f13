"""Reads CSV and TSV as people save them: any usual separator, a title above the header, empty rows."""

import csv
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from typing import NamedTuple

from .files import MAX_LINE_CHARACTERS, StrPath, display_name, read_lines_with_ends

SEPARATORS = ",;\t|"
_SAMPLE_LINES = 200
_MAX_TITLE_ROWS = 10
_MAX_NAME_WORDS = 5

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))


class _Record(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [cell.strip() for cell in self.cells if cell.strip()]

    @property
    def width(self) -> int:
        """The number of cells, less the empty ones that spreadsheets add at the end."""
        return max((index for index, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    @property
    def has_prose(self) -> bool:
        return any(len(cell.split()) > _MAX_NAME_WORDS or cell.endswith("。") for cell in self.filled)


def read_delimited(
    path: StrPath, likely_columns: Collection[str]
) -> tuple[list[str], Iterator[dict[str, str]], str | None]:
    """The column names, the rows, and the separator (None for a single column)."""
    name = display_name(path)
    lines = read_lines_with_ends(path)
    sample = list(islice(lines, _SAMPLE_LINES))
    separator, header = _find_header(name, sample, {column.strip().casefold() for column in likely_columns})
    columns = _column_names(name, header)
    is_single = len(header.cells) == 1
    # With one column, a comma belongs to the sentence, quoted or not.
    records = _records(name, chain(sample, lines), "\t" if is_single else separator, sample[header.line - 1])
    rows = _rows(name, columns, (record for record in records if record.line > header.line))
    return columns, rows, None if is_single else separator


def _records(name: str, lines: Iterable[str], separator: str, header: str = '"') -> Iterator[_Record]:
    """The `header` line shows whether the writer puts a space after separators, and quotes every cell."""
    is_spaced = separator != "\t" and header.count(separator) == header.count(f"{separator} ")
    number = 1
    while True:
        lines, again = tee(lines)
        reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=is_spaced)
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if separator != "\t":
                raise ValueError(
                    f"{name}, line {number}: a quotation mark is misplaced or never closed ({error}). "
                    'Quote the whole cell, and write " inside it as "".'
                ) from None
            cells = []
        if cells is None:
            return
        count = reader.line_num
        if separator == "\t":
            # Many programs write TSV without quoting, and then a quotation mark is part of the sentence.
            again, taken = tee(again)
            plain = [line.rstrip("\r\n").split("\t") for line in islice(taken, count)]
            if plain[0] != [""] and (not cells or ('"' not in header and _is_unquoted(cells, plain))):
                next(again)
                lines, cells, count = again, plain[0], 1
        yield _Record(number, cells)
        number += count


def _is_unquoted(cells: list[str], plain: list[list[str]]) -> bool:
    """Whether the lines, split at tabs, are whole rows whose quotation marks no writer would have added."""
    if len(cells) == 1 or any(len(row) != len(cells) for row in plain):
        return False
    stripped = [cell for cell, raw in zip(cells, plain[0], strict=True) if cell != raw]
    return len(plain) > 1 or all(cell and not {'"', ","} & set(cell) for cell in stripped)


def _find_header(name: str, sample: list[str], likely_columns: set[str]) -> tuple[str, _Record]:
    """Prefers a row that names a likely column, then the fullest row of names, then the first."""
    candidates = []
    for separator in SEPARATORS:
        records: list[_Record] = []
        with suppress(ValueError):  # The wrong separator, or the sample ends inside a cell.
            records.extend(record for record in _records(name, sample, separator) if record.filled)
        for index, record in enumerate(records[: _MAX_TITLE_ROWS + 1]):
            is_likely = any(cell.casefold() in likely_columns for cell in record.filled)
            is_names = not record.has_prose and any(char.isalpha() for char in "".join(record.cells))
            below = records[index + 1 :]
            fitting = sum(row.width <= len(record.cells) <= len(row.cells) for row in below)
            if is_names or (is_likely and index == 0):
                fits = 2 * fitting >= len(below) and len(record.cells) > 1
                candidates.append(((is_likely, fits * len(record.filled), -record.line), separator, record))
                if len(record.filled) > 1 and fits and (is_likely or any(r.has_prose for r in below[:1])):
                    break
            elif len(record.filled) > 1 and below and 2 * fitting > len(below) and below[0].has_prose:
                break  # The data has begun, and a row of it must not be taken for the header.
    if not candidates:
        problem = "no header row" if any(line.strip() for line in sample) else "empty, with no header row"
        raise ValueError(f'{name}: {problem}. Add a first row that names the columns, such as "document".')
    _, separator, header = max(candidates, key=lambda candidate: candidate[0])
    return separator, header


def _column_names(name: str, header: _Record) -> list[str]:
    columns: list[str] = []
    for position, cell in enumerate(header.cells[: header.width], 1):
        if cell in columns and cell.strip():
            raise ValueError(f'{name}, line {header.line}: two columns are named "{cell}". Rename one.')
        columns.append(f"column {position}" if cell in columns else cell)
    return columns


def _rows(name: str, columns: list[str], records: Iterable[_Record]) -> Iterator[dict[str, str]]:
    for record in records:
        if record.width > len(columns):
            raise ValueError(
                f"{name}, line {record.line}: {record.width} cells under a header of {len(columns)}. "
                "Name every column, and put text that holds the separator in quotation marks."
            )
        # In a single column, `""` is an empty document; a row with nothing in it is layout.
        if record.width or (len(columns) == 1 and record.cells == [""]):
            yield dict(zip(columns, chain(record.cells, [""] * len(columns)), strict=False))
