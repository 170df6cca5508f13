import json
import re
from collections import Counter
from random import Random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import pre_tokenizers
from transformers import AutoModel, AutoTokenizer, BartTokenizer, BertTokenizer

import semsum
from semsum import SemSumTokenizer
from semsum.tokenization.dm_parser import DMParser
from semsum.trainers import preparation
from semsum.trainers.masks import fill_masks
from semsum.trainers.preparation import Preparation
from semsum.trainers.sources import Source
from semsum.trainers.vocabulary import cut_wordpiece, reduced_embeddings


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)


@pytest.fixture
def prepare(tokenizer, tmp_path):
    return lambda source, for_training=True: Preparation(tokenizer, 20, 10, tmp_path / "cache").prepare(
        [source], for_training
    )


def write_rows(path, rows):
    path.write_text(
        "".join(json.dumps({"document": document, "summary": summary}) + "\n" for document, summary in rows)
    )
    return str(path)


def test_rows_equal_the_tokenizers_own_output(prepare, tokenizer, pairs, pairs_csv):
    row = prepare(Source(file=pairs_csv))[5]
    expected = tokenizer(pairs[5][0], text_target=pairs[5][1])
    assert expected["edges"]
    assert all(row[name] == expected[name] for name in ("input_ids", "edges", "labels"))


def test_a_source_takes_the_rows_after_those_that_it_skips(pairs, pairs_csv):
    taken = Source(file=pairs_csv, skip_rows=3, max_rows=2).pairs()
    assert [(pair.row, pair.document) for pair in taken] == [(4, pairs[3][0]), (5, pairs[4][0])]


@pytest.mark.parametrize(
    ("sentence", "headline"),
    [
        ("A mill has opened in the north.", "mill has opened in north"),
        ("an otter ate a clam .", "otter ate clam"),
        ("Spain wins Group A in The Hague.", "Spain wins Group A in The Hague"),
        ("A few firms paid $90 a barrel, up 3.5.", "A few firms paid $90 a barrel, up 3.5"),
        ("Anna will bathe in the U.S.", "Anna will bathe in U.S."),
    ],
)
def test_headlinese_drops_articles_and_the_final_stop(sentence, headline, tmp_path):
    [pair] = Source(file=write_rows(tmp_path / "a.jsonl", [(sentence, sentence)]), headlinese=True).pairs()
    assert (pair.document, pair.references) == (sentence, [headline])


def test_each_kind_of_source_gives_the_same_pairs(pairs, pairs_csv, tmp_path):
    for name, side in zip(("source.txt", "target.txt"), zip(*pairs, strict=True), strict=True):
        (tmp_path / name).write_text("\n".join(side))
    (tmp_path / "repository").mkdir()
    (tmp_path / "repository/train.jsonl").write_text(
        "\n".join(json.dumps({"a": a, "b": b}) for a, b in pairs)
    )
    sources = [
        Source(file=pairs_csv),
        Source(source_file=str(tmp_path / "source.txt"), target_file=str(tmp_path / "target.txt")),
        Source(dataset=str(tmp_path / "repository"), split="train", document_column="a", summary_column="b"),
    ]
    for source in sources:
        assert [(pair.document, *pair.references) for pair in source.pairs()] == pairs


def test_empty_sides_and_unknown_words_are_counted(prepare, tokenizer, tmp_path, capsys):
    rows = [("UNK won", "<unk> wins"), ("", "No document"), ("No summary", " "), ("Lima won", "Lima wins")]
    dataset = prepare(Source(file=write_rows(tmp_path / "a.jsonl", rows)))
    assert "4 rows, 1 with unknown words, 2 skipped for an empty side" in capsys.readouterr().err
    assert len(dataset) == 2
    assert dataset[0]["input_ids"][0] == dataset[0]["labels"][0] == tokenizer.unk_token_id


def test_a_byte_level_vocabulary_also_gets_its_unknown_token(tmp_path):
    alphabet = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    bart = BartTokenizer(vocab={piece: index for index, piece in enumerate(alphabet)}, merges=[])
    tokenizer = SemSumTokenizer.from_tokenizer(bart, parser=semsum.checkpoint("dm-parser"))
    source = Source(file=write_rows(tmp_path / "a.jsonl", [("Police held UNK, a farmer.", "<unk> held")]))
    [row] = Preparation(tokenizer, 40, 20, tmp_path).prepare([source], for_training=True)
    assert row["input_ids"].count(bart.unk_token_id) == row["labels"].count(bart.unk_token_id) == 1
    assert row["edges"]


def test_pairs_that_would_teach_invented_numbers_can_be_dropped(tmp_path):
    rows = [("Acme cut 40 jobs", "Acme cuts 40 jobs"), ("Acme cut jobs", "Acme cuts 40 jobs")]
    counts = Counter()
    kept = list(
        Source(file=write_rows(tmp_path / "a.jsonl", rows), drop_unsupported_numbers=True).pairs(counts)
    )
    assert [pair.document for pair in kept] == ["Acme cut 40 jobs"]
    assert counts["skipped for a number that the document lacks"] == 1


def test_every_reference_is_trained_on(prepare, tmp_path):
    source = Source(file=write_rows(tmp_path / "a.jsonl", [("Acme won", ["Acme wins", "A win"])]))
    assert prepare(source)["summary"][:] == ["Acme wins", "A win"]
    assert prepare(source, for_training=False)["references"][:] == [["Acme wins", "A win"]]


def test_a_whole_article_is_cut_before_it_is_parsed(prepare, tmp_path):
    [row] = prepare(
        Source(file=write_rows(tmp_path / "a.jsonl", [("Acme won the case. " * 2000, "Acme wins")]))
    )
    assert row["length"] == 20
    assert row["edges"]


def test_parsing_resumes_after_an_interruption(prepare, pairs, pairs_csv, monkeypatch):
    parsed, parse = [], DMParser.parse

    def interrupted_once(self, texts):
        if len(parsed) == 10 and not hasattr(interrupted_once, "done"):
            interrupted_once.done = True
            raise KeyboardInterrupt
        parsed.extend(texts)
        return parse(self, texts)

    monkeypatch.setattr(preparation, "CHUNK_ROWS", 5)
    monkeypatch.setattr(DMParser, "parse", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        prepare(Source(file=pairs_csv))
    assert prepare(Source(file=pairs_csv, repeat=2)).num_rows == 2 * len(pairs)
    assert parsed == [document for document, _ in pairs]


def test_a_changed_file_is_not_served_from_the_cache(prepare, tmp_path):
    for summary in ("Acme wins", "Acme loses"):
        assert (
            prepare(Source(file=write_rows(tmp_path / "a.jsonl", [("Acme", summary)])))[0]["summary"]
            == summary
        )


@given(st.integers())
def test_a_summarys_mask_gets_the_digits_of_its_original(seed):
    masked = "## people died and ## homes burned in #### , costing #.# million"
    document, [summary] = fill_masks(masked, ["## homes burn , #.# million lost"], Random(seed))
    assert re.sub(r"\d", "#", document) == masked
    _, homes, _, cost = re.findall(r"[\d.]+", document)
    assert summary == f"{homes} homes burn , {cost} million lost"


def test_a_mask_without_an_original_is_not_filled():
    assert fill_masks("twelve died in ####", ["## dead"], Random(0)) == ("twelve died in ####", ["## dead"])


def test_shuffled_graphs_keep_their_labels_and_shape_on_other_words(prepare, tokenizer, pairs_csv, tmp_path):
    def shape(edges):
        degrees = Counter(node for head, _, tail in edges for node in (head, tail))
        return sorted((degrees[head], label, degrees[tail]) for head, label, tail in edges)

    real = prepare(Source(pairs_csv))
    shuffling = Preparation(tokenizer, 20, 10, tmp_path / "cache", shuffle_graphs=True)
    shuffled = shuffling.prepare([Source(pairs_csv)], for_training=True)
    assert shuffled["input_ids"][:] == real["input_ids"][:]
    for ours, theirs in zip(shuffled["edges"], real["edges"], strict=True):
        assert sorted(ours) != sorted(theirs)
        assert shape(ours) == shape(theirs)


@pytest.mark.parametrize("sign", "$£€¥")
def test_a_new_vocabulary_keeps_currency_signs_that_its_corpus_lacks(tmp_path, sign):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", "5", "cost", "of", "it", *"$£€¥"]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    vocabulary = cut_wordpiece(str(tmp_path), ["it costs"], size=12)
    assert vocabulary.decode(vocabulary.encode(f"it costs {sign}5").ids) == f"it costs {sign}5"


def test_embeddings_may_be_stored_in_half_precision(tiny_bert):
    vocabulary = cut_wordpiece(tiny_bert, ["acme opened a mill"], size=20)
    full = reduced_embeddings(vocabulary, tiny_bert, 4)
    AutoModel.from_pretrained(tiny_bert, dtype=torch.float16).save_pretrained(tiny_bert)
    half = reduced_embeddings(vocabulary, tiny_bert, 4)
    torch.testing.assert_close(half.abs(), full.abs(), atol=0.05, rtol=0)  # a component's sign is arbitrary
