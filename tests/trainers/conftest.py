import csv
from itertools import product
from pathlib import Path

import pytest
import torch
import yaml
from transformers import BertConfig, BertModel, BertTokenizer

from semsum.trainers.recipe import load_recipe
from semsum.trainers.tasks import train

FIRMS = ["Acme", "Borealis", "Corvid", "Dunmore"]
DEEDS = [("opened", "opens"), ("closed", "closes"), ("sold", "sells")]
THINGS = ["mill", "mine"]


@pytest.fixture(scope="session")
def recipes():
    return Path(__file__).parents[2] / "recipes"


@pytest.fixture(scope="session")
def pairs():
    return [
        (f"{firm} {past} a {thing} on Monday .", f"{firm} {present} {thing}")
        for firm, (past, present), thing in product(FIRMS, DEEDS, THINGS)
    ]


@pytest.fixture
def pairs_csv(pairs, tmp_path):
    with open(tmp_path / "pairs.csv", "w", newline="") as file:
        csv.writer(file).writerows([("document", "summary"), *pairs])
    return str(tmp_path / "pairs.csv")


@pytest.fixture
def tiny_recipe(pairs_csv, tmp_path):
    """The path of a recipe that trains a very small SemSUM for a few steps."""
    shape = {
        f"{side}_{name}": size
        for side in ("encoder", "decoder")
        for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
    }
    recipe = {
        "output_dir": str(tmp_path / "run"),
        "cache_dir": str(tmp_path / "cache"),
        "train_data": pairs_csv,
        "model_config": {"backbone_config": {"d_model": 32, **shape}, "graph_layers": 1},
        "generation": {"max_new_tokens": 8},
        "max_steps": 4,
        "per_device_train_batch_size": 8,
        "learning_rate": 0.01,
        "save_strategy": "no",
        "disable_tqdm": True,
    }
    (tmp_path / "tiny.yaml").write_text(yaml.safe_dump(recipe))
    return tmp_path / "tiny.yaml"


@pytest.fixture
def run_recipe():
    def run(path, **overrides):
        recipe = load_recipe(path) | overrides
        return train(recipe), Path(recipe["output_dir"])

    return run


@pytest.fixture
def tiny_bert(pairs, tmp_path):
    words = sorted({word for pair in pairs for word in " ".join(pair).lower().split()})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "##s", "10", "1990", "0", "##0", *words]
    BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(
        tmp_path / "bert"
    )
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=len(pieces), layer_norm_eps=1e-5, **shape)).save_pretrained(
        tmp_path / "bert"
    )
    return str(tmp_path / "bert")
