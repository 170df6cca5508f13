import csv
import datetime
import gzip

import pyarrow
import pyarrow.parquet
import pytest

from semsum.data import atomic_output, read_table, write_table


def add_headline(source, output, headline="Mills close"):
    table = read_table(source)
    write_table(output, table, ["summary_text"], (row | {"summary_text": headline} for row in table.rows))
    return output


def test_csv_cells_and_separator_pass_through(tmp_path):
    (tmp_path / "in.csv").write_text("id;price;change;note\n007;1,50;-3;NA\n")
    output = add_headline(tmp_path / "in.csv", tmp_path / "out.csv")
    assert output.read_text() == "id;price;change;note;summary_text\n007;1,50;-3;NA;Mills close\n"


def test_json_values_pass_through(tmp_path):
    row = '{"id": "007", "price": 1.10, "big": 123456789012345678901234567890, "tags": [null, "\\ud83d", "ë"]'
    (tmp_path / "in.jsonl").write_text(row + "}\n")
    output = add_headline(tmp_path / "in.jsonl", tmp_path / "out.jsonl")
    assert output.read_text() == row + ', "summary_text": "Mills close"}\n'


def test_parquet_types_pass_through(tmp_path):
    columns = {
        "n": pyarrow.array([7, None], "int8"),
        "day": [datetime.date(2031, 3, 1)] * 2,
        "id": ["007"] * 2,
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "in.parquet")
    output = pyarrow.parquet.read_table(add_headline(tmp_path / "in.parquet", tmp_path / "out.parquet"))
    assert output.equals(pyarrow.table(columns | {"summary_text": ["Mills close"] * 2}))


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.json", "out.jsonl.gz", "out.parquet"])
def test_the_outputs_name_gives_its_format(tmp_path, name):
    (tmp_path / "in.csv").write_text('id,document\n007,"Zoë, ""no"""\n')
    rows = list(read_table(add_headline(tmp_path / "in.csv", tmp_path / name)).rows)
    assert rows == [{"id": "007", "document": 'Zoë, "no"', "summary_text": "Mills close"}]


@pytest.mark.parametrize("formula", ["=1+1", "+1 for mills", "-2 degrees", "@desk says"])
def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path, formula):
    (tmp_path / "in.txt").write_text(formula)
    output = add_headline(tmp_path / "in.txt", tmp_path / "out.csv", formula)
    assert list(csv.reader(output.read_text().splitlines()))[1] == ["'" + formula] * 2


def test_a_late_json_key_is_not_dropped_from_a_csv(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"document": "a"}\n' * 500 + '{"document": "a", "note": "b"}\n')
    with pytest.raises(ValueError, match='row 501: "note"'):
        add_headline(tmp_path / "in.jsonl", tmp_path / "out.csv")


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_output(path) as file:
        print("new", file=file, flush=True)
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out.txt", "old")]


def test_a_finished_write_keeps_the_link_and_the_permissions(tmp_path):
    target, link = tmp_path / "private.gz", tmp_path / "link.gz"
    target.touch(0o600)
    link.symlink_to(target)
    with atomic_output(link) as file:
        file.write("new")
    assert link.is_symlink()
    assert (gzip.decompress(target.read_bytes()), target.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_missing_folder_is_reported_under_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError) as error, atomic_output(tmp_path / "none" / "out.txt"):
        pass
    assert error.value.filename.endswith("out.txt")
