import pytest
import torch

from semsum import SemSumConfig, SemSumForConditionalGeneration

TOKENS = {"vocab_size": 40, "pad_token_id": 0, "eos_token_id": 3, "decoder_start_token_id": 2, "d_model": 16}
BART_SHAPE = {
    **TOKENS,
    "encoder_layers": 2,
    "decoder_layers": 1,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
    "max_position_embeddings": 32,
    "forced_eos_token_id": None,
    "init_std": 0.3,
}
BACKBONES = {
    "marian": {**BART_SHAPE, "model_type": "marian", "activation_function": "relu"},
    "bart": {**BART_SHAPE, "model_type": "bart"},
    "t5": {
        **TOKENS,
        "model_type": "t5",
        "num_layers": 1,
        "num_decoder_layers": 2,
        "num_heads": 2,
        "d_kv": 8,
        "d_ff": 24,
    },
}


@pytest.fixture(scope="session")
def build_model():
    def build(backbone="marian", backbone_settings=None, **settings):
        torch.manual_seed(0)
        backbone_config = BACKBONES[backbone] | (backbone_settings or {})
        config = SemSumConfig(backbone_config=backbone_config, **{"num_edge_labels": 5} | settings)
        return SemSumForConditionalGeneration(config).eval()

    return build


@pytest.fixture(params=BACKBONES)
def model(request, build_model):
    return build_model(request.param)


@pytest.fixture
def batch():
    """Three documents: a full one, a padded one with a repeated token, and one without edges."""
    input_ids = torch.tensor([[5, 6, 7, 8, 9, 3], [10, 11, 10, 3, 0, 0], [12, 3, 0, 0, 0, 0]])
    edges = torch.tensor(
        [[[1, 1, 0], [1, 2, 3], [4, 5, 3]], [[0, 3, 2], [2, 1, 1], [0, 0, 0]], [[0, 0, 0]] * 3],
    )
    return {"input_ids": input_ids, "attention_mask": (input_ids != 0).long(), "edges": edges}


@pytest.fixture
def labels():
    return torch.tensor([[6, 20, 8, 3], [10, 3, -100, -100], [21, 12, 3, -100]])
