"""Very small stand-ins for what the examples name: a user's files, the corpora, and the Hub's models."""

import csv
import gzip
import json
import re
import string
from pathlib import Path

import torch
from transformers import (
    BertForSequenceClassification,
    BertModel,
    BertTokenizer,
    T5ForConditionalGeneration,
)

import semsum
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graph_formats import SDP_HEADER, format_sdp

EXAMPLES = Path(__file__).parents[2] / "examples"
with open(EXAMPLES / "pairs-train.csv", encoding="utf-8", newline="") as _file:
    ALL_PAIRS = list(csv.DictReader(_file))
PAIRS = ALL_PAIRS[:4]
DOCUMENTS, SUMMARIES = ([pair[key] for pair in PAIRS] for key in ("document", "summary"))

CORPORA = ["gigaword", "duc2004", "ag-bbc", "reuters-companies", "reuters-1987", "lcsts"]
CORPORA += ["google-compression", "google-compression-lower"]
PUBLISHED = ["gigaword.contextual-match", "duc2004.seq3", "duc2004.naus"]


def write_files(folder):
    graphs = DMParser(semsum.checkpoint("dm-parser")).parse(DOCUMENTS)
    sdp = SDP_HEADER + "".join(format_sdp(graph, number) for number, graph in enumerate(graphs, 1))
    documents, summaries = ("".join(f"{text}\n" for text in texts) for texts in (DOCUMENTS, SUMMARIES))
    rows = "".join(f"{json.dumps(pair)}\n" for pair in PAIRS)
    table = "".join(
        (EXAMPLES / "pairs-train.csv").read_text(encoding="utf-8").splitlines(True)[: len(PAIRS) + 1]
    )
    splits = ["train", "validation", "test"]
    contents = {
        documents: [
            *("news.txt", "sentences.txt", "wire.txt", "input.txt"),
            *("sumdata/train.article.txt", "sumdata/valid.article.filter.txt"),
        ],
        summaries: [
            *("mine.txt", "ref0.txt", "ref1.txt"),
            *("sumdata/train.title.txt", "sumdata/valid.title.filter.txt"),
            *(f"corpora/system-outputs/{name}.txt" for name in PUBLISHED),
        ],
        table: ["news.csv", "pairs.csv", "held-out.csv"],
        rows: [
            *("test.jsonl", "big.jsonl.gz", "corpora/gigaword/test-cased.jsonl.gz"),
            *(f"corpora/{name}/{split}.jsonl.gz" for name in CORPORA for split in splits),
        ],
        sdp: ["graphs.sdp", *(f"corpora/dm/{split}.sdp.gz" for split in splits)],
    }
    for text, names in contents.items():
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(
                gzip.compress(text.encode()) if name.endswith(".gz") else text.encode()
            )
    (folder / "path/to").mkdir(parents=True)
    (folder / "path/to/corpora").symlink_to("../../corpora")


def hub_models():
    """Random models under the names of real ones, each with a tokenizer."""
    characters = string.ascii_lowercase + string.digits + string.punctuation
    words = [*re.findall(r"[a-z]+", " ".join(pair["document"] for pair in ALL_PAIRS).lower()), "10", "1990"]
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *characters,
        *(f"##{c}" for c in characters),
        *words,
    ]
    vocabulary = {piece: index for index, piece in enumerate(dict.fromkeys(pieces))}
    tokenizer = BertTokenizer(
        vocabulary, eos_token="[SEP]", model_max_length=512, model_input_names=["input_ids", "attention_mask"]
    )

    def build(model_class, **settings):
        torch.manual_seed(0)
        return model_class(model_class.config_class(vocab_size=len(tokenizer), **settings)), tokenizer

    def bert(model_class, width, layers, **settings):
        sizes = {"hidden_size": width, "num_hidden_layers": layers}
        return build(model_class, **sizes, intermediate_size=16, num_attention_heads=2, **settings)

    t5 = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    flan = build(T5ForConditionalGeneration, **t5, decoder_start_token_id=0, eos_token_id=3)
    return {
        "sentence-transformers/all-MiniLM-L6-v2": bert(BertModel, 288, 1),
        "google-bert/bert-base-uncased": bert(BertModel, 8, 6),
        "google-bert/bert-large-uncased": bert(BertModel, 8, 18),
        "facebook/bart-large-mnli": bert(
            BertForSequenceClassification, 8, 1, id2label={0: "no", 1: "entailment"}
        ),
        "google/flan-t5-small": flan,
        "google/flan-t5-base": flan,
    }
