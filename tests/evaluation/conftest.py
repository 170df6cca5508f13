import string

import pytest

WORDS = "the a council mayor river bridge opens closes new old plan rain storm hits town after vote"


@pytest.fixture(scope="session")
def tokenizer():
    from transformers import BertTokenizer

    letters = string.ascii_lowercase
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split(), *letters[1:], *".,#"]
    pieces += [f"##{letter}" for letter in letters]
    return BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}, model_max_length=64)


@pytest.fixture(scope="session")
def save_tiny(tmp_path_factory, tokenizer):
    """Saves a randomly initialised model, and returns its folder."""
    import torch

    def save(model_class, **settings):
        torch.manual_seed(0)
        folder = tmp_path_factory.mktemp("tiny")
        config = model_class.config_class(vocab_size=len(tokenizer), max_position_embeddings=64, **settings)
        model_class(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return save


@pytest.fixture(scope="session")
def bert(save_tiny):
    """Serves as an encoder and as an NLI model."""
    from transformers import BertForSequenceClassification

    return save_tiny(
        BertForSequenceClassification,
        hidden_size=16,
        intermediate_size=16,
        num_attention_heads=2,
        num_hidden_layers=6,
        initializer_range=0.4,
        id2label={0: "contradiction", 1: "ENTAILMENT"},
    )


@pytest.fixture(scope="session")
def bart(save_tiny):
    from transformers import BartForConditionalGeneration

    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    return save_tiny(
        BartForConditionalGeneration,
        **{f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()},
        d_model=16,
        init_std=0.5,
        pad_token_id=0,
        bos_token_id=2,
        decoder_start_token_id=2,
        eos_token_id=3,
        forced_eos_token_id=None,
    )


@pytest.fixture(scope="session")
def every_metric(bert):
    """Each metric's name, with settings that need no download."""
    from semsum.evaluation import METRICS

    tiny = {
        "bertscore": {"model": bert, "layer": 3},
        "moverscore": {"model": bert},
        "entailment": {"model": bert},
    }
    return {name: tiny.get(name, {}) for name in METRICS}
