"""Transformers' common tests, set up for our classes. scripts/run_common_tests.py fetches and runs them."""

import tomllib
import unittest
from pathlib import Path
from unittest import mock

import pytest
import torch
from transformers import set_seed
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
from transformers_tests import test_configuration_common, test_modeling_common, test_tokenization_common
from transformers_tests import test_tokenizers_backend_mixin as backend_tests

import semsum

SKIPS = tomllib.loads(Path(__file__).with_name("skips.toml").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def skip_or_seed(request):
    skip = SKIPS.get(request.node.name)
    if skip and request.cls.__name__ in skip["suites"]:
        pytest.skip(skip["reason"])
    set_seed(0)


class Sizes:
    """What the library calls a model tester: a tiny config, inputs for it, and the shapes to expect."""

    batch_size = 3
    seq_length = 7
    vocab_size = 40
    hidden_size = 16
    num_hidden_layers = 2
    num_attention_heads = 2
    is_training = True

    def prepare_config_and_inputs_for_common(self):
        generator = torch.Generator().manual_seed(0)
        shape = (self.batch_size, self.seq_length)
        source, target = torch.randint(4, self.vocab_size, (2, *shape), generator=generator)
        source[-1, -2:] = 0
        return self.get_config(), {
            "input_ids": source,
            "attention_mask": (source != 0).long(),
            "decoder_input_ids": target,
            "decoder_attention_mask": torch.ones_like(target),
        }


class SemSumSizes(Sizes):
    def __init__(self, **settings):
        self.settings = {"num_edge_labels": 5, "graph_layers": 2, "graph_ffn_size": 16} | settings

    def get_config(self):
        backbone = {"vocab_size": self.vocab_size, "d_model": self.hidden_size, "max_position_embeddings": 64}
        for side in ("encoder", "decoder"):
            backbone[f"{side}_layers"] = self.num_hidden_layers
            backbone[f"{side}_attention_heads"] = self.num_attention_heads
            backbone[f"{side}_ffn_dim"] = self.hidden_size
        return semsum.SemSumConfig(backbone, **self.settings)

    def prepare_config_and_inputs_for_common(self):
        config, inputs = super().prepare_config_and_inputs_for_common()
        edges = torch.tensor([[[1, 1, 0], [1, 2, 3]], [[0, 3, 2], [4, 5, 2]], [[2, 4, 1], [0, 0, 0]]])
        return config, inputs | {"edges": edges}


class ACAbsSizes(Sizes):
    def get_config(self):
        return semsum.ACAbsConfig(self.vocab_size, self.hidden_size, self.hidden_size, use_copy=True)


class ModelSuite(test_modeling_common.ModelTesterMixin):
    is_encoder_decoder = True
    test_can_init_all_missing_weights_before_2023 = True  # or it wants a copyright line with a later year

    def setUp(self):
        # The tests know a summarizer by this table, which registering a class does not change.
        names = {cls.config_class.model_type: cls.__name__ for cls in self.all_model_classes}
        self.enterContext(mock.patch.dict(MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES, names))

    def _prepare_for_class(self, inputs_dict, model_class, return_labels=False):
        """The library's labels are all padding."""
        inputs = super()._prepare_for_class(inputs_dict, model_class)
        return inputs | {"labels": inputs["decoder_input_ids"].roll(-1, 1)} if return_labels else inputs

    def test_config(self):
        config_class = self.all_model_classes[0].config_class
        test_configuration_common.ConfigTester(
            self, config_class, common_properties=["hidden_size"]
        ).run_common_tests()


class SemSum(ModelSuite, unittest.TestCase):
    all_model_classes = (semsum.SemSumForConditionalGeneration,)
    model_tester = SemSumSizes()
    additional_model_inputs = ["edges"]
    _is_composite = True


class Backbone(ModelSuite, unittest.TestCase):
    """SemSUM without its graph encoder and copy head, whose outputs are exactly a Transformer's."""

    all_model_classes = (semsum.SemSumForConditionalGeneration,)
    model_tester = SemSumSizes(graph_encoder="none", use_copy=False)


class ACAbs(ModelSuite, unittest.TestCase):
    all_model_classes = (semsum.ACAbsForConditionalGeneration,)
    model_tester = ACAbsSizes()
    has_attentions = False  # the library means self-attention


class Tokenizer(test_tokenization_common.TokenizerTesterMixin, unittest.TestCase):
    tokenizer_class = semsum.SemSumTokenizer
    from_pretrained_id = semsum.DEFAULT_MODEL


class TokenizerWithoutEdges(Tokenizer):
    from_pretrained_id = semsum.checkpoint("acabs-gigaword")


class TokenizerBackend(backend_tests.TokenizersBackendTesterMixin, unittest.TestCase):
    tokenizer_class = semsum.SemSumTokenizer
    from_pretrained_id = semsum.DEFAULT_MODEL
