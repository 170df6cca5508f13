"""Trains a tiny checkpoint of each model in the current format, and stores it with its output as a test."""

import json
import tempfile
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, PreTrainedModel, set_seed

from semsum import ACAbsConfig, SemSumConfig, SemSumTokenizer
from semsum.modeling.checkpoint_format import FORMAT_VERSION
from semsum.tokenization.configuration_dm_parser import DMParserConfig
from semsum.tokenization.dm_parser import DMParser, encode_words, pad_words
from semsum.tokenization.modeling_dm_parser import DMParserModel
from semsum.trainers.vocabulary import SPECIAL_TOKENS, count_words

STORED = Path(__file__).parents[1] / "tests" / "stored_checkpoints" / f"format-{FORMAT_VERSION}"
PAIRS = {
    "the otters ate 12 clams on monday .": "otters eat 12 clams",
    "the mayor opened 3 bridges on friday .": "mayor opens 3 bridges",
    "the storm closed 40 schools on sunday .": "storm closes 40 schools",
}
UNSEEN = "the mayor closed 12 bridges ."
EDGES = [(0, "BV", 1), (2, "ARG1", 1), (2, "ARG2", 4), (3, "ARG1", 4), (5, "ARG1", 2), (5, "ARG2", 6)]
EDGE_LABELS = ["ARG1", "ARG2", "BV"]
TOP = 2
WIDTH = 8


def fit(model: PreTrainedModel, batch: dict[str, Any]) -> None:
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(80):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
    model.eval()


def train_parser(vocabulary: Tokenizer) -> DMParser:
    sizes = dict.fromkeys(["embedding_size", "hidden_size", "edge_size", "label_size"], WIDTH)
    model = DMParserModel(
        DMParserConfig(EDGE_LABELS, vocabulary.get_vocab_size(), num_hidden_layers=2, max_distance=4, **sizes)
    )
    batch = pad_words(encode_words(vocabulary, [document.split() for document in PAIRS]))
    count, length = batch["word_mask"].shape
    labels = torch.zeros(count, length, length, dtype=torch.long)
    for head, label, tail in EDGES:  # the documents have one structure
        labels[:, head, tail] = EDGE_LABELS.index(label) + 1
    fit(model, batch | {"labels": labels, "top_labels": torch.arange(length).expand(count, -1) == TOP})
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        vocabulary.save(f"{folder}/tokenizer.json")
        return DMParser(folder)


def store(config: SemSumConfig | ACAbsConfig, tokenizer: SemSumTokenizer) -> None:
    model = AutoModelForSeq2SeqLM.from_config(config)
    fit(model, tokenizer(list(PAIRS), text_target=list(PAIRS.values()), padding=True, return_tensors="pt"))
    model.generation_config = GenerationConfig(
        num_beams=2, max_new_tokens=8, pad_token_id=0, decoder_start_token_id=2, eos_token_id=3
    )
    folder = STORED / config.model_type
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    for code in folder.glob("*.py"):  # the test is of the package's code
        code.unlink()

    documents = [*PAIRS, UNSEEN]
    batch = tokenizer(documents, padding=True, return_tensors="pt")
    ids = model.generate(**batch)
    expected = {
        "documents": documents,
        "inputs": {name: tensor.tolist() for name, tensor in batch.items()},
        "headlines": tokenizer.batch_decode(ids, skip_special_tokens=True),
        "copy_loss": model(**batch, labels=batch["input_ids"]).loss.item(),  # far from 0, so drift shows
    }
    folder.with_suffix(".json").write_text(json.dumps(expected) + "\n", encoding="utf-8")


def main() -> None:
    if STORED.exists():
        raise SystemExit(f"{STORED} exists. A format's stored checkpoints are never made again.")
    set_seed(0)
    vocabulary = count_words([*PAIRS, *PAIRS.values()], size=40)
    size = vocabulary.get_vocab_size()
    digits = [index for token, index in sorted(vocabulary.get_vocab().items()) if token.isdigit()]
    settings: dict[str, Any] = {"tokenizer_object": vocabulary, "model_max_length": 16, **SPECIAL_TOKENS}
    backbone = {"vocab_size": size, "d_model": WIDTH, "max_position_embeddings": 16, "init_std": 0.2}
    for side in ("encoder", "decoder"):
        backbone |= {f"{side}_layers": 1, f"{side}_attention_heads": 2, f"{side}_ffn_dim": WIDTH}
    store(
        SemSumConfig(
            backbone,
            num_edge_labels=len(EDGE_LABELS),
            graph_layers=2,
            graph_attention_heads=2,
            graph_hidden_size=WIDTH,
            graph_ffn_size=WIDTH,
            copy_projection=True,
            copy_only_token_ids=digits,
        ),
        SemSumTokenizer(train_parser(vocabulary), **settings),
    )
    store(
        ACAbsConfig(size, WIDTH, WIDTH, use_copy=True, copy_only_token_ids=digits, tie_word_embeddings=True),
        SemSumTokenizer(**settings),
    )


if __name__ == "__main__":
    main()
