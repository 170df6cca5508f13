import json
import subprocess
import sys
from pathlib import Path

import pytest

from semsum.cli.main import main

DOCUMENTS = ["the mayor opens a new bridge after the vote", "", "a storm hits the old town"]
SUMMARIES = ["mayor opens bridge", "rain", "storm hits town"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [{"document": d, "summary": s} for d, s in zip(DOCUMENTS, SUMMARIES, strict=True)]
    Path("news.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("documents.txt").write_text("\n".join(DOCUMENTS))
    Path("perfect.txt").write_text("\n".join(SUMMARIES))
    Path("gap.txt").write_text("mayor opens bridges\n\nstorm hits town\n")
    Path("short.txt").write_text("a\nb\n")


@pytest.fixture
def evaluate(capsys):
    def run(command, *more):
        assert main(["evaluate", *command.split(), *more, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_one_system_has_its_means_at_the_top(evaluate):
    result = evaluate("news.jsonl --predictions gap.txt --protocol gigaword")
    assert [result[name] for name in ("rouge1", "rouge2", "rougeL")] == pytest.approx([200 / 3] * 3)
    rouge1 = result["systems"][0]["scores"]["rouge1"]
    assert rouge1["low"] < rouge1["mean"] < rouge1["high"]
    assert "protocol:gigaword" in rouge1["signature"]


def test_systems_keep_the_order_given(evaluate):
    systems = evaluate("news.jsonl --baseline lead-3 --predictions gap.txt perfect.txt")["systems"]
    assert [system["name"] for system in systems] == ["lead-3", "gap.txt", "perfect.txt"]
    assert [system["scores"]["rouge1"]["p_value"] is None for system in systems] == [True, False, False]


def test_references_from_text_files(evaluate):
    result = evaluate("documents.txt --references perfect.txt perfect.txt --predictions gap.txt")
    assert result["rouge1"] == evaluate("news.jsonl --predictions gap.txt")["rouge1"]
    assert "references:2" in result["signature"]


def test_blank_lines_after_the_last_row_are_not_rows(evaluate):
    Path("long.txt").write_text(Path("perfect.txt").read_text() + "\n\n \n")
    assert evaluate("news.jsonl --predictions long.txt")["rouge1"] == 100


def test_blank_references_are_reported(capsys):
    assert main(["evaluate", "documents.txt", "--references", "gap.txt", "--baseline", "lead-3"]) == 0
    assert "the reference is blank in 1 of 3 rows" in capsys.readouterr().err


def test_predictions_from_a_table(evaluate):
    Path("out.csv").write_text("document,summary_text\nx,mayor opens bridge\ny,rain\nz,\n")
    assert evaluate("news.jsonl --predictions out.csv")["rouge1"] == pytest.approx(200 / 3)


def test_flags_override_the_protocol(evaluate):
    command = "news.jsonl --predictions gap.txt --protocol duc2004 --metrics rouge --no-stem"
    assert evaluate(command)["rouge1"] == pytest.approx(500 / 9, abs=1e-3)
    assert evaluate(command, "--max-words", "2")["rouge1"] == pytest.approx(200 / 3)


def test_naming_a_metrics_model_adds_the_metric(evaluate, bert):
    result = evaluate("news.jsonl --predictions perfect.txt --bertscore-layer 2 --bertscore-model", bert)
    assert (result["bertscore"], result["rouge1"]) == pytest.approx((100, 100))


def test_a_model_scores_as_its_saved_predictions_do(evaluate, bart):
    command = "news.jsonl --protocol duc2004 --generation max_new_tokens=18 --save-predictions out --prompt"
    result = evaluate(command, "plan: ", "--model", bart)
    (saved,) = Path("out").iterdir()
    assert [bool(line) for line in saved.read_text().splitlines()] == [True, False, True]
    assert (
        result["systems"][0]["signature"]
        == 'prompt:"plan: "|dtype:float32|lead:no|guards:no|min_new_tokens:16|max_new_tokens:18'
    )
    again = evaluate("news.jsonl --protocol duc2004 --predictions", str(saved))
    assert again["systems"][0]["scores"] == result["systems"][0]["scores"]


@pytest.mark.parametrize(("setting", "message"), [("beams=3", "beams"), ("num_beams=2.5", "num_beams:2.5")])
def test_a_bad_generation_setting_is_named(capsys, bart, setting, message):
    assert main(["evaluate", "news.jsonl", "--model", bart, "--generation", setting]) == 1
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("news.jsonl --predictions short.txt", "short.txt has 2 predictions, but news.jsonl has 3 rows"),
        ("documents.txt --references short.txt --baseline lead-1", "short.txt has 2 references"),
        ("short.txt --references short.txt --predictions gap.txt", "gap.txt has 3 predictions"),
        ("news.jsonl", "nothing to score"),
        ("news.jsonl --predictions absent.txt", "absent.txt: No such file"),
        ("news.jsonl --predictions gap.txt gap.txt", "each once"),
        ("news.jsonl --baseline lead-1 --protocol duc", 'no protocol "duc"'),
        ("news.jsonl --baseline lead-1 --metrics bleu", 'no metric "bleu"'),
        ("news.jsonl --model a --prompt x --prompt y", "2 --prompt for 1 --model"),
    ],
)
def test_errors_are_one_line(capsys, command, message):
    assert main(["evaluate", *command.split()]) == 1
    output = capsys.readouterr()
    assert message in output.err
    assert (output.out, output.err.count("\n")) == ("", 1)


def test_scoring_a_file_loads_no_heavy_library():
    program = """
import sys
from semsum.cli.main import main
main(["evaluate", "news.jsonl", "--predictions", "gap.txt"])
print(sorted({"torch", "transformers", "datasets", "pandas"} & set(sys.modules)))"""
    output = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert "rouge1" in output
    assert output.endswith("[]\n")
