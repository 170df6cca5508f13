"""Finds the columns that hold documents and summaries, and reads their text."""

from collections.abc import Collection, Iterator, Sequence
from decimal import Decimal
from typing import Any

from .files import MAX_LINE_CHARACTERS, StrPath
from .tables import Row, Table, read_table

# The first of each is the project's own name, and wins over the others.
DOCUMENT_NAMES = ("document", "text", "article", "sentence")
SUMMARY_NAMES = ("summary", "headline", "title", "reference", "references", "highlights")
_MIN_PROSE_WORDS = 4
_PASS_COLUMN = "Pass --document-column"


def read_examples(
    path: StrPath, document_column: str | None = None, summary_column: str | None = None
) -> Iterator[dict[str, Any]]:
    """Each row as {"document": str, "summary": str | list[str]}. An empty side is ""."""
    likely = [*filter(None, [document_column, summary_column]), *DOCUMENT_NAMES, *SUMMARY_NAMES]
    table = read_table(path, likely_columns=likely)
    if table.format == "text":
        raise ValueError(
            f"{table.name}: plain text has no summaries. Use a .csv, .tsv, .json, .jsonl or .parquet file."
        )
    if not table.columns:
        return
    summaries = _named(table, summary_column, SUMMARY_NAMES, [document_column])
    if summaries is None:
        raise _no_column(table, summary_column or "summary", "Pass --summary-column")
    documents = _document_column(table, document_column, [summaries], _PASS_COLUMN)
    for number, row in enumerate(table.rows, 1):
        summary = _cell(row, summaries, () if summary_column else SUMMARY_NAMES)
        if isinstance(summary, list) and summary:
            summary = [_as_text(table, number, summaries, reference) for reference in summary]
        else:
            summary = _as_text(table, number, summaries, summary)
        document = _as_text(
            table, number, documents, _cell(row, documents, () if document_column else DOCUMENT_NAMES)
        )
        yield {"document": document, "summary": summary}


def read_documents(
    path: StrPath, document_column: str | None = None, format: str | None = None, advice: str = _PASS_COLUMN
) -> tuple[Table, Iterator[tuple[Row, str]]]:
    """A file, and each of its rows with that row's document. `advice` ends a missing column's message."""
    table = read_table(path, format, [document_column] if document_column else DOCUMENT_NAMES)
    if not table.columns:
        return table, iter(())
    column = _document_column(table, document_column, (), advice)
    return table, (
        (row, _as_text(table, number, column, _cell(row, column, () if document_column else DOCUMENT_NAMES)))
        for number, row in enumerate(table.rows, 1)
    )


def _document_column(table: Table, name: str | None, taken: Collection[str], advice: str) -> str:
    """The column asked for; or the one with a usual name; or the only one that holds sentences."""
    column = _named(table, name, DOCUMENT_NAMES, taken)
    if column is not None and (name or _key(column) == "document" or _holds_prose(table, column)):
        return column
    if name is None:
        free = [other for other in table.columns if other not in taken]
        prose = free if len(free) == 1 else [other for other in free if _holds_prose(table, other)]
        if column is not None and not prose:
            return column
        # A short "article" or "text" beside real sentences may be an identifier, or may not.
        if column is None and len(prose) == 1:
            return prose[0]
    raise _no_column(table, name or "document", advice)


def _named(table: Table, name: str | None, usual: Sequence[str], taken: Collection[str | None]) -> str | None:
    if name in table.columns:
        return name
    for names in [[_key(name)]] if name is not None else [usual[:1], usual]:
        found = [column for column in table.columns if _key(column) in names and column not in taken]
        if len(found) == 1:
            return found[0]
    return None


def _key(name: str) -> str:
    return name.strip().casefold()


def _holds_prose(table: Table, column: str) -> bool:
    texts = [text for row in table.sample if isinstance(text := row.get(column), str) and text.strip()]
    return 2 * sum(len(text.split()) >= _MIN_PROSE_WORDS for text in texts) >= max(len(texts), 1)


def _no_column(table: Table, name: str, advice: str) -> ValueError:
    return ValueError(f'{table.name}: no column "{name}" (found: {", ".join(table.columns)}). {advice}.')


def _cell(row: Row, column: str, usual: Sequence[str]) -> Any:
    """A JSON row may leave out an empty value, but text under another usual key is not lost."""
    if column in row:
        return row[column]
    return next((value for key, value in row.items() if _key(key) in (_key(column), *usual)), None)


def _as_text(table: Table, number: int, column: str, value: Any) -> str:
    if value is None or value == [] or value != value:  # NaN is how pandas writes a missing value.
        return ""
    if not isinstance(value, str | int | float | Decimal):
        raise ValueError(f'{table.name}, row {number}: "{column}" holds a {type(value).__name__}, not text.')
    if len(text := str(value)) > MAX_LINE_CHARACTERS:
        raise ValueError(
            f'{table.name}, row {number}: "{column}" is longer than the limit of '
            f"{MAX_LINE_CHARACTERS:,} characters."
        )
    return text
