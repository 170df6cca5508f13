import pickle

import pytest
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    T5Tokenizer,
    TokenizersBackend,
    default_data_collator,
)

import semsum
from semsum import SemSumTokenizer
from semsum.tokenization.graphs import Graph

TEXT = "Quillfeather hired Zoë."
GRAPH = Graph(["Quillfeather", "hired", "Zoë", "."], [(1, "ARG1", 0), (1, "ARG2", 2)], [1])
LONGER = "The central bank raised interest rates again on Monday."


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)


def relations(tokenizer, text, **settings):
    """Each edge as the text from its head token's start, its label, and the same for its tail."""
    encoded = tokenizer(text, return_offsets_mapping=True, **settings)
    starts = [text[start:][:3] for start, _ in encoded["offset_mapping"]]
    return [
        (starts[head], tokenizer.edge_labels[label - 1], starts[tail])
        for head, label, tail in encoded["edges"]
    ]


def test_edges_sit_on_each_words_first_token(tokenizer):
    assert len(tokenizer.tokenize("Quillfeather")) > 1
    expected = [("hir", "ARG1", "Qui"), ("hir", "ARG2", "Zoë")]
    assert relations(tokenizer, TEXT, graphs=GRAPH) == expected
    assert relations(tokenizer, TEXT) == expected


def test_a_wrapped_unigram_vocabulary_cannot_spell_its_end_token():
    pieces = ["<pad>", "</s>", "<unk>", "▁", "/", "s", ">"]
    t5 = T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0)
    assert SemSumTokenizer.from_tokenizer(t5)("s </s> s")["input_ids"].count(t5.eos_token_id) == 1


def test_rows_padded_to_a_length_can_be_stacked(tokenizer):
    rows = [tokenizer(text, padding="max_length", max_length=16) for text in (TEXT, LONGER, "")]
    assert default_data_collator(rows)["edges"].shape == (3, 32, 3)


def test_graphs_may_come_from_a_generator_and_texts_in_pairs(tokenizer):
    expected = tokenizer([TEXT])["edges"]
    assert tokenizer([TEXT], graphs=iter([GRAPH]))["edges"] == expected
    assert tokenizer([(TEXT, LONGER)])["edges"] == expected


def test_a_wrapped_vocabulary_with_a_start_token():
    alphabet = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({piece: index for index, piece in enumerate(alphabet)}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    bart_like = TokenizersBackend(
        tokenizer_object=backend, pad_token="<pad>", bos_token="<s>", eos_token="</s>"
    )
    tokenizer = SemSumTokenizer.from_tokenizer(bart_like, edge_labels=["ARG1", "ARG2"])
    assert tokenizer(TEXT, graphs=GRAPH)["input_ids"] == bart_like(TEXT)["input_ids"]
    assert relations(tokenizer, TEXT, graphs=GRAPH) == [("hir", "ARG1", "Qui"), ("hir", "ARG2", "Zoë")]
    with pytest.raises(ValueError, match="no parser"):
        tokenizer(TEXT)


@pytest.mark.parametrize("side", ["left", "right"])
def test_edges_count_from_the_first_real_token(tokenizer, side):
    alone = tokenizer(TEXT)["edges"]
    batch = tokenizer([TEXT, LONGER, ""], padding=True, padding_side=side, return_tensors="pt")["edges"]
    assert batch[0, : len(alone)].tolist() == alone
    assert not batch[0, len(alone) :].any()
    assert not batch[2].any()


def test_edges_to_truncated_words_are_dropped(tokenizer):
    kept = len(tokenizer("Quillfeather hired")["input_ids"])
    assert relations(tokenizer, TEXT, graphs=GRAPH, truncation=True, max_length=kept) == [
        ("hir", "ARG1", "Qui")
    ]


def test_a_long_document_is_parsed_only_as_far_as_it_is_kept(tokenizer):
    article = LONGER * 1000
    edges = tokenizer(article, truncation=True, return_tensors="pt")["edges"]
    assert 0 < edges[..., [0, 2]].max() < tokenizer.model_max_length
    with pytest.raises(ValueError, match="limit of 1,000"):
        tokenizer(article)


def test_text_that_is_split_into_words(tokenizer):
    assert tokenizer(GRAPH.words, is_split_into_words=True) == tokenizer(TEXT)


@pytest.mark.parametrize("tensors", ["pt", "np"])
def test_a_document_without_edges_keeps_the_shape(tokenizer, tensors):
    assert tuple(tokenizer("", return_tensors=tensors)["edges"].shape) == (1, 1, 3)


def test_targets_are_not_parsed(tokenizer):
    assert "edges" not in tokenizer(text_target=TEXT)
    assert set(tokenizer(TEXT, text_target=TEXT)) == {"input_ids", "attention_mask", "edges", "labels"}


def test_the_stock_collator_keeps_the_edges(tokenizer):
    texts = [TEXT, "", LONGER]
    batch = DataCollatorForSeq2Seq(tokenizer)([tokenizer(text, text_target="Hired") for text in texts])
    assert torch.equal(batch["edges"], tokenizer(texts, padding=True, return_tensors="pt")["edges"])


@pytest.mark.parametrize(
    "text",
    ["o'dwyer's anti-nuclear u.s. firm cuts 1,250 jobs (7.5%) for $3.2 million", "#metoo, c# and #.# - at&t"],
)
def test_decoding_puts_words_and_numbers_together_again(tokenizer, text):
    assert tokenizer.decode(tokenizer(text)["input_ids"], skip_special_tokens=True) == text


def test_raw_and_tokenized_text_give_the_same_tokens(tokenizer):
    raw = "Japan’s “NEC” didn't sign (yet)."
    assert tokenizer.tokenize(raw) == tokenizer.tokenize("japan 's `` nec '' did n't sign -lrb- yet -rrb- .")


def test_a_control_tokens_name_is_text(tokenizer):
    ids = tokenizer("a [SEP] b [PAD] </s> <unk>")["input_ids"]
    assert [token for token in ids if token in tokenizer.all_special_ids] == [tokenizer.eos_token_id]


def test_a_saved_or_pickled_tokenizer_is_the_same(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    assert "bundled_parser" not in (tmp_path / "tokenizer_config.json").read_text()
    for copy in (AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert type(copy) is SemSumTokenizer
        assert copy([TEXT, "a [SEP]"]) == tokenizer([TEXT, "a [SEP]"])


@pytest.mark.parametrize(
    ("graphs", "message"),
    [
        ([GRAPH, GRAPH], "1 documents, but 2 graphs"),
        ([Graph(GRAPH.words, [(1, "nsubj", 0)])], 'label "nsubj"'),
        ([Graph(["Otters", "sing"], [])], 'word 1 of the graph is "Otters"'),
    ],
)
def test_graphs_that_do_not_fit_are_refused(tokenizer, graphs, message):
    with pytest.raises(ValueError, match=message):
        tokenizer([TEXT], graphs=graphs)


def test_edges_are_padded_to_the_multiple_that_tokens_are():
    tokenizer = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)
    documents, options = ["Otters eat clams.", "Thanks."], {"pad_to_multiple_of": 8, "return_tensors": "pt"}
    assert tokenizer(documents, padding=True, **options)["edges"].shape == (2, 8, 3)
    assert tokenizer.pad(tokenizer(documents), **options)["edges"].shape == (2, 8, 3)


def test_a_retrained_vocabulary_keeps_the_parser(tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)
    tokenizer.train_new_from_iterator(["otters eat clams ."], 60).save_pretrained(tmp_path)
    edges = AutoTokenizer.from_pretrained(tmp_path)("otters eat clams .")["edges"]
    assert [tokenizer.edge_labels[label - 1] for _, label, _ in edges] == ["ARG1", "ARG2"]
