import gzip
import re
import shutil

import pytest
from transformers import AutoModel, PreTrainedModel

import semsum
from semsum.cli.main import main
from semsum.tokenization.dm_parser import MAX_WORDS, DMParser
from semsum.tokenization.graph_formats import graphs_from_lines, read_graphs
from semsum.tokenization.graphs import Graph
from semsum.trainers.parser import labelled_f1

SENTENCE = "The bank didn't cut 1,250 jobs."


@pytest.fixture(scope="module")
def parser():
    return DMParser(semsum.checkpoint("dm-parser"))


def test_finds_who_did_what(parser):
    [graph] = parser.parse([SENTENCE])
    relations = {(graph.words[head], label, graph.words[tail]) for head, label, tail in graph.edges}
    assert relations >= {
        ("The", "BV", "bank"),
        ("cut", "ARG1", "bank"),
        ("cut", "ARG2", "jobs"),
        ("n't", "neg", "cut"),
    }
    assert [SENTENCE[start:end] for start, end in graph.spans] == graph.words


def test_gigawords_form_of_a_sentence_gets_the_same_edges(parser):
    raw, masked = parser.parse([SENTENCE, "the bank did n't cut #,### jobs ."])
    assert raw.edges == masked.edges


def test_a_graph_does_not_depend_on_its_batch(parser):
    texts = [
        SENTENCE,
        "",
        "Thanks",
        "Officials in Lima said that the old bridge will close in May. " * 5,
        "\u200b 北京 🎉",
    ]
    assert parser.parse(texts) == [parser.parse([text])[0] for text in texts]
    assert parser.parse([]) == []


def test_is_a_pretrained_model():
    assert isinstance(AutoModel.from_pretrained(semsum.checkpoint("dm-parser")), PreTrainedModel)


def test_a_saved_copy_outlives_the_folder_it_came_from(parser, tmp_path):
    parser.save(tmp_path / "first")
    loaded = DMParser(tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    loaded.save(tmp_path / "second")
    assert DMParser(tmp_path / "second").parse([SENTENCE]) == parser.parse([SENTENCE])


def test_labelled_f1_counts_labels_and_tops():
    gold = Graph(["a", "b", "c"], [(0, "ARG1", 1), (0, "ARG2", 2)], [0])
    predicted = Graph(["a", "b", "c"], [(0, "ARG1", 1), (0, "ARG3", 2), (1, "BV", 2)], [0])
    assert labelled_f1([predicted], [gold]) == pytest.approx(100 * 2 * 2 / (3 + 4))


@pytest.mark.parametrize("pretokenized", [False, True])
def test_the_command_writes_one_graph_a_line(parser, tmp_path, capsys, pretokenized):
    lines = [SENTENCE, "", "Prices rose."]
    (tmp_path / "in.txt").write_text("\n".join(lines))
    assert main(["parse", str(tmp_path / "in.txt"), *["--pretokenized"] * pretokenized]) == 0
    output = capsys.readouterr().out
    assert output.startswith("#SDP 2015\n#1\n1\tThe\t")
    assert list(graphs_from_lines(output.splitlines())) == parser.parse(lines, pretokenized)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "missing.txt: No such file"),
        (["long.txt"], "line 2 has 1,001 words, past the parser's limit of 1,000"),
        (["long.txt", "--model", "nonesuch"], 'unknown model "nonesuch"'),
        (["long.txt", "--model", "semsum-gigaword"], "not a parser"),
    ],
)
def test_the_command_refuses_in_one_line(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "long.txt").write_text("Short.\n" + "word " * (MAX_WORDS + 1))
    assert main(["parse", *arguments]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.slow
def test_accuracy_on_the_treebank(parser, corpora):
    gold = list(read_graphs(corpora / "dm/validation.sdp.gz"))
    score = labelled_f1(parser.parse_words([graph.words for graph in gold]), gold)
    masked = [[re.sub(r"\d", "#", word.lower()) for word in graph.words] for graph in gold]
    assert score >= 91.8
    assert labelled_f1(parser.parse_words(masked), gold) == pytest.approx(score, abs=0.05)

    with gzip.open(corpora / "dm/validation.text.tsv.gz", "rt", encoding="utf-8") as lines:
        from_raw_text = parser.parse([line.partition("\t")[2] for line in lines])
    assert sum(
        len(ours.words) == len(theirs.words) for ours, theirs in zip(from_raw_text, gold, strict=True)
    ) > 0.95 * len(gold)
