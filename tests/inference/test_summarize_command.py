import csv
import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

from semsum.cli.main import main
from semsum.inference.streaming import arrived_windows

NEWS = [
    "A powerful storm closed roads and schools across northern Spain on Tuesday, officials said.",
    "",
    "Quillfeather Robotics will cut 1,250 jobs by March 2031, it said on Monday.",
]
SUMMARIZE = [sys.executable, "-m", "semsum", "summarize"]


@pytest.fixture
def news(tmp_path):
    (tmp_path / "news.txt").write_text("\n".join(NEWS) + "\n")
    return tmp_path / "news.txt"


def summarize(capsys, *arguments):
    assert main(["summarize", *map(str, arguments)]) == 0
    return capsys.readouterr().out.splitlines()


def test_text_and_tables_get_the_same_headlines(news, tmp_path, capsys):
    expected = summarize(capsys, news)
    assert [bool(line) for line in expected] == [True, False, True]
    assert summarize(capsys, "--text", NEWS[2]) == expected[2:]

    (tmp_path / "news.csv").write_text("Export\nid;Text\n" + "".join(f"007;{text}\n" for text in NEWS))
    rows = list(csv.reader(summarize(capsys, tmp_path / "news.csv"), delimiter=";"))
    assert rows == [
        ["id", "Text", "summary_text"],
        *(["007", *pair] for pair in zip(NEWS, expected, strict=True)),
    ]


def test_candidates_get_columns_and_keep_the_limit(news, tmp_path, capsys):
    assert (
        summarize(capsys, news, "--candidates", 2, "--max-words", 5, "--output", tmp_path / "out.jsonl") == []
    )
    storm, blank, _ = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert storm["summary_text"] != storm["summary_text_2"]
    assert len(storm["summary_text_2"].split()) <= 5
    assert storm["summary_text_score"] >= storm["summary_text_2_score"]
    assert (blank["summary_text_2"], blank["summary_text_2_score"]) == ("", None)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.txt"], "missing.txt: No such file"),
        (["news.txt", "--model", "nonesuch"], 'unknown model "nonesuch"'),
        (["done.csv", "--document-column", "body"], 'no column "body" (found: document, summary_text)'),
        (["news.txt", "--device", "abacus"], 'device "abacus"'),
        (["done.csv"], 'already a column "summary_text"'),
        (["news.txt", "--output", "./news.txt"], "this is the input"),
        (["news.txt", "--output", "none/out.txt"], "none/out.txt: No such file"),
    ],
)
def test_a_mistake_gets_one_line(news, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(news.parent)
    news.with_name("done.csv").write_text("document,summary_text\nMills close,Mills\n")
    assert main(["summarize", *arguments]) == 1
    output = capsys.readouterr()
    [line] = output.err.splitlines()
    assert cause in line and not output.out
    assert news.read_text().splitlines() == NEWS


def test_what_arrived_before_an_error_is_answered():
    def lines():
        yield from "abc"
        raise ValueError("line 4")

    answered = []
    with pytest.raises(ValueError, match="line 4"):
        for window in arrived_windows(lines(), 2):
            answered += window
    assert answered == ["a", "b", "c"]


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "code"), [("end of input", 0), ("closed pipe", 0), ("interrupt", 130)])
def test_a_pipe_is_answered_line_by_line_and_ends_quietly(ending, code):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(SUMMARIZE, text=True, **pipes) as process:
        for document in NEWS:
            print(document, file=process.stdin, flush=True)
            assert bool(process.stdout.readline().strip()) == bool(document)
        if ending == "interrupt":
            process.send_signal(signal.SIGINT)
        elif ending == "closed pipe":
            process.stdout.close()
            print(NEWS[0], file=process.stdin, flush=True)
        else:
            process.stdin.close()
        assert (process.wait(60), process.stderr.read()) == (code, "")


@pytest.mark.slow
def test_a_killed_run_leaves_the_old_output(news):
    news.write_text(f"{NEWS[0]}\n" * 5000)
    output = news.with_name("out.txt")
    output.write_text("old")
    with subprocess.Popen([*SUMMARIZE, news, "--output", output]) as process:
        while process.poll() is None and not list(news.parent.glob("*.partial")):
            time.sleep(0.1)
        process.kill()
    assert (process.returncode, output.read_text()) == (-signal.SIGKILL, "old")


@pytest.mark.slow
def test_two_processes_share_a_file_and_keep_its_order(news, capsys):
    news.write_text(
        "".join(f"{NEWS[2].replace('1,250', str(jobs))}\n{NEWS[jobs % 2]}\n" for jobs in range(20, 25))
    )
    expected = summarize(capsys, news)
    # Runs the command, and notes how many documents this process was given.
    front = news.with_name("front.py")
    front.write_text(
        "import os, sys\n"
        "from semsum.cli.main import main\n"
        "from semsum.inference import SummarizationPipeline as Pipeline\n"
        "headlines = Pipeline.headlines\n"
        "def counted(self, documents, *arguments):\n"
        "    print(len(documents), file=open(f\"rank{os.environ['RANK']}\", 'a'), flush=True)\n"
        "    return headlines(self, documents, *arguments)\n"
        "Pipeline.headlines = counted\n"
        "sys.exit(main())\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2"
    launch += f" --main_process_ip 127.0.0.1 --main_process_port {port}"
    subprocess.run(
        [
            sys.executable,
            *launch.split(),
            front,
            "summarize",
            news,
            "--output",
            "out.txt",
            "--batch-size",
            "1",
        ],
        cwd=news.parent,
        env=os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"},
        check=True,
        timeout=300,
    )
    assert news.with_name("out.txt").read_text().splitlines() == expected
    assert [sum(map(int, news.with_name(f"rank{rank}").read_text().split())) for rank in (0, 1)] == [5, 5]
