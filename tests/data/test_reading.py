import csv
import gzip
import io
import json
import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.data import MAX_LINE_CHARACTERS, read_documents, read_examples, read_lines

ROWS = [
    {
        "id": "007",
        "document": "Mills will close, the owner said; staff were told.",
        "summary": "Mills to close",
    },
    {"id": "008", "document": '"We will win," Zoë told the crowd on Monday.', "summary": "Zoë vows win"},
    {"id": "009", "document": "", "summary": "No story"},
    {"id": "010", "document": "The ferry will stop\nrunning in the winter.", "summary": ""},
]


def delimited(rows=ROWS, header=("id", "document", "summary"), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *map(dict.values, rows)])
    return text.getvalue()


def save(folder, name, content):
    content = content.encode() if isinstance(content, str) else content
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


def documents(path, column=None):
    return [document for _, document in read_documents(path, column)[1]]


def parquet():
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), file)
    return file.getvalue()


JSON_LINES = "".join(json.dumps(row) + "\n" for row in ROWS)
SAVED_FORMS = {
    "clean.csv": delimited(),
    "UPPER.CSV": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "pipes.csv": delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "tabs.csv": delimited(delimiter="\t"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "windows.csv": "\ufeff" + delimited(lineterminator="\r\n"),
    "title.csv": "Stories filed on 3 March, 2031, by the city desk\n\n" + delimited(),
    "padded-title.csv": "Export;;\n;;\n" + delimited(delimiter=";"),
    "separator-hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "empty-rows.csv": delimited().replace("008", "\n,,\n  \n008") + ",,\n\n",
    "header-case.csv": delimited(header=("ID", " Document", "SUMMARY ")),
    "usual-names.csv": delimited(header=("id", "text", "headline")),
    "only-prose.csv": "Export\n" + delimited(header=("id", "blurb", "summary")),
    "lines.jsonl": JSON_LINES,
    "windows.jsonl": "\ufeff" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "list.json": "\ufeff" + json.dumps(ROWS, indent=2),
    "lines.json": JSON_LINES,
    "table.parquet": parquet(),
}


@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.parametrize("name", SAVED_FORMS)
def test_every_saved_form_gives_the_clean_files_rows(tmp_path, name, suffix):
    path = save(tmp_path, name + suffix, SAVED_FORMS[name])
    assert list(read_examples(path)) == [{key: row[key] for key in ("document", "summary")} for row in ROWS]
    assert [list(row.values()) for row, _ in read_documents(path)[1]] == [list(row.values()) for row in ROWS]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0")), max_size=6),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_csv_file(tmp_path_factory, texts, separator):
    rows = [{"id": str(number), "document": text} for number, text in enumerate(texts)]
    content = delimited(rows, ("id", "document"), delimiter=separator, lineterminator="\r\n")
    assert documents(save(tmp_path_factory.mktemp("csv"), "any.csv", content)) == texts


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "one.csv",
            'text\nMills close, it says\n"Ferry stops, too"\n""\n',
            ["Mills close, it says", "Ferry stops, too", ""],
        ),
        (
            "raw.tsv",
            'id\ttext\n1\t"No," she said to him\n2\t"Open it for us now\n',
            ['"No," she said to him', '"Open it for us now'],
        ),
        (
            "open.tsv",
            'id\ttext\n1\t"No, he said\n2\tA disgrace"\n3\t"Never"\n',
            ['"No, he said', 'A disgrace"', '"Never"'],
        ),
        (
            "mixed.jsonl",
            '{"document": "Mills close"}\n{"text": "Ferry stops"}\n',
            ["Mills close", "Ferry stops"],
        ),
        ("index.csv", ",document\n0,Mills close\n", ["Mills close"]),
        ("spaced.csv", 'id, document\n1, "Mills close, it says"\n', ["Mills close, it says"]),
        (
            "kinds.csv",
            "id,kind,blurb\na,article,The mills will close for good today\nb,text,\n",
            ["The mills will close for good today", ""],
        ),
        ("strings.json", '["Mills close", ""]', ["Mills close", ""]),
        (
            "gaps.jsonl",
            '{"document": null}\n{"document": NaN}\n{"id": 1}\n{"document": 7}\n',
            ["", "", "", "7"],
        ),
        ("lines.txt", "\ufeffMills, close\r\n\r\nFerry\u2028stops", ["Mills, close", "", "Ferry\u2028stops"]),
    ],
)
def test_documents_are_found(tmp_path, name, content, expected):
    assert documents(save(tmp_path, name, content)) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "two.csv",
            "lead,body\nThe mills will close,They close for good\n",
            r"found: lead, body.*--document-column",
        ),
        (
            "bare.csv",
            "1,The mills will close for good today\n2,The ferry will stop for good today\n",
            "no header row",
        ),
        ("wide.csv", "id,document\n1,Mills close\n2,Ferry stops, too\n", "line 3: 3 cells"),
        ("open.csv", 'id,document\n1,"Mills close\n2,Ferry stops\n', "line 2: a quotation mark"),
        ("twice.csv", "id,document,id\n1,Mills close,2\n", 'two columns are named "id"'),
        ("empty.csv", "", "empty"),
        ("latin.txt", "Zoë".encode("cp1252"), "not UTF-8"),
        ("wide.txt", "Zoe".encode("utf-16-le"), "not UTF-8"),
        ("cut.jsonl", '{"document": "a"}\n{"document": \n', "line 2: not valid JSON"),
        ("cut.json", '[{"document": "a"},', "not valid JSON"),
        ("nested.jsonl", '{"document": {"text": "a"}}\n', "holds a dict"),
        ("text.parquet", "Mills close", "not a readable Parquet"),
        ("book.xlsx", "PK", "Use CSV"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        documents(save(tmp_path, name, content))


def test_a_named_column_is_taken_or_reported(tmp_path):
    path = save(tmp_path, "news.csv", delimited())
    assert documents(path, "Summary") == [row["summary"] for row in ROWS]
    with pytest.raises(ValueError, match=r'no column "body" \(found: id, document, summary\)'):
        documents(path, "body")
    with pytest.raises(ValueError, match="--summary-column"):
        list(read_examples(path, summary_column="title"))


def test_spaces_in_a_cell_are_data(tmp_path):
    path = save(tmp_path, "news.csv", 'code,document\n  007,"He said, ""no"" today"\n')
    assert [row["code"] for row, _ in read_documents(path)[1]] == ["  007"]


def test_several_references_stay_a_list(tmp_path):
    path = save(tmp_path, "news.jsonl", '{"document": "a", "summary": ["b", "c"]}')
    assert list(read_examples(path)) == [{"document": "a", "summary": ["b", "c"]}]


def test_a_cut_gzip_file_is_reported(tmp_path):
    (tmp_path / "news.txt.gz").write_bytes(gzip.compress(b"Mills close\n" * 99)[:-9])
    with pytest.raises(ValueError, match="not a complete gzip file"):
        list(read_lines(tmp_path / "news.txt.gz"))


def test_the_line_limit_is_exact(tmp_path):
    longest = "a" * MAX_LINE_CHARACTERS
    lines = read_lines(save(tmp_path, "long.txt", f"{longest}\r\n{longest}a\n"))
    assert next(lines) == longest
    with pytest.raises(ValueError, match="line 2: longer than the limit of 1,000,000"):
        next(lines)


def test_reading_and_checking_do_not_load_the_heavy_libraries():
    code = "import sys, semsum.data, semsum.inference.faithfulness; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert {"torch", "transformers", "pyarrow"}.isdisjoint(loaded.stdout.split())
