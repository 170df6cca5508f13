"""The one reader and writer of users' files."""

from .columns import read_documents, read_examples
from .files import MAX_LINE_CHARACTERS, atomic_output, read_lines
from .tables import FORMATS, Table, format_of, read_table
from .writing import write_table

__all__ = [
    "FORMATS",
    "MAX_LINE_CHARACTERS",
    "Table",
    "atomic_output",
    "format_of",
    "read_documents",
    "read_examples",
    "read_lines",
    "read_table",
    "write_table",
]
