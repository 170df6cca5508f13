import pytest
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM

from semsum import SemSumConfig, SemSumForConditionalGeneration

SEARCHES = {
    "greedy": {},
    "beam": {"num_beams": 3, "num_return_sequences": 2},
    "sampling": {"do_sample": True, "num_return_sequences": 2},
}
PAPER_VARIANTS = {
    "SemSUM": {},
    "Transformer": {"graph_encoder": "none", "use_copy": False},
    "Transformer with GCN": {"graph_encoder": "gcn", "layer_aggregation": False},
    "only sentence encoder": {"graph_encoder": "none"},
    "only graph encoder": {"backbone_settings": {"encoder_layers": 0}},
    "only graph encoder, with adjacency": {
        "backbone_settings": {"encoder_layers": 0},
        "adjacency_edges": True,
    },
    "without layer aggregation": {"layer_aggregation": False},
    "without separate maps": {"separate_maps": False},
}


def generate(model, batch, **settings):
    torch.manual_seed(1)
    return model.generate(**batch, max_new_tokens=6, min_new_tokens=3, **settings)


def test_the_mixture_sums_to_one(model, batch, labels):
    output = model(**batch, labels=labels, output_attentions=True)
    torch.testing.assert_close(output.logits.exp().sum(-1), torch.ones(3, 4))
    assert not output.copy_attentions.transpose(1, 2)[batch["attention_mask"] == 0].any()


def test_the_mixture_follows_equation_14(build_model, batch, labels):
    model = build_model()
    output = model(**batch, labels=labels, output_attentions=True, output_hidden_states=True)
    state, source = output.decoder_hidden_states[-1][1, 0], output.encoder_last_hidden_state[1, :4]
    gate = model.copy_head.gate(state).sigmoid()
    expected = gate * model.get_output_embeddings()(state).softmax(-1)
    for token, weight in zip(batch["input_ids"][1], (source @ state / 16**0.5).softmax(-1), strict=False):
        expected[token] += ((1 - gate) * weight).item()
    torch.testing.assert_close(output.logits[1, 0].exp(), expected)


@pytest.mark.parametrize("use_copy", [True, False])
def test_the_loss_is_the_labels_mean_negative_log_likelihood(build_model, batch, labels, use_copy):
    model = build_model(use_copy=use_copy)
    output = model(**batch, labels=labels)
    expected = torch.nn.functional.cross_entropy(output.logits.mT, labels)
    torch.testing.assert_close(output.loss, expected)
    cheap = model(**batch, labels=labels, loss_only=True)
    torch.testing.assert_close(cheap.loss, expected)
    by_token = torch.nn.functional.cross_entropy(output.logits.mT, labels, reduction="none")
    torch.testing.assert_close(cheap.label_log_probs, -by_token)


def test_a_copy_only_token_needs_the_source(build_model, batch):
    model = build_model(copy_only_token_ids=[10])
    output = model(**batch, labels=torch.tensor([[10], [10], [10]]))
    probabilities = output.logits[:, 0].exp()
    assert probabilities[1, 10] > 1e-3
    assert probabilities[[0, 2], 10].max() < 1e-20
    torch.testing.assert_close(probabilities.sum(-1), torch.ones(3))
    torch.testing.assert_close(output.loss, -output.logits[1, 0, 10] / 3)  # the other two cannot be learned


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_changes_nothing(model, batch, labels, side):
    alone = {"input_ids": batch["input_ids"][1:2, :4].clone(), "edges": batch["edges"][1:2, :2]}
    if side == "left":
        for name in ("input_ids", "attention_mask"):
            batch[name][1] = batch[name][1].roll(2)
    torch.testing.assert_close(
        model(**batch, labels=labels).logits[1, :2], model(**alone, labels=labels[1:2, :2]).logits[0]
    )
    summary = generate(model, alone, num_beams=3)[0]
    assert generate(model, batch, num_beams=3)[1, : len(summary)].tolist() == summary.tolist()


@pytest.mark.parametrize("search", SEARCHES)
def test_cached_equals_uncached(model, batch, search):
    cached, uncached = (
        generate(
            model,
            batch,
            use_cache=use_cache,
            output_logits=True,
            return_dict_in_generate=True,
            **SEARCHES[search],
        )
        for use_cache in (True, False)
    )
    assert cached.sequences.tolist() == uncached.sequences.tolist()
    torch.testing.assert_close(cached.logits, uncached.logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSeq2SeqLM])
def test_save_and_reload(model, batch, labels, auto_class, tmp_path):
    model.save_pretrained(tmp_path)
    reloaded, report = auto_class.from_pretrained(tmp_path, output_loading_info=True)
    assert type(reloaded) is SemSumForConditionalGeneration
    assert not any(report.values())
    assert torch.equal(reloaded(**batch, labels=labels).logits, model(**batch, labels=labels).logits)
    assert reloaded.get_output_embeddings().weight is reloaded.get_input_embeddings().weight


def test_a_pretrained_backbone_keeps_its_weights(model, batch, labels, tmp_path):
    backbone = model.backbone
    if backbone.config.model_type == "t5":  # flan-t5 has an output layer of its own
        backbone.lm_head.weight = torch.nn.Parameter(torch.randn_like(backbone.lm_head.weight))
    backbone.save_pretrained(tmp_path / "backbone")
    SemSumForConditionalGeneration.from_backbone(tmp_path / "backbone", use_copy=False).save_pretrained(
        tmp_path
    )
    wrapped = AutoModel.from_pretrained(tmp_path)
    expected = backbone(batch["input_ids"], batch["attention_mask"], labels=labels).logits
    torch.testing.assert_close(wrapped(**batch, labels=labels).logits, expected)


@pytest.mark.parametrize("variant", PAPER_VARIANTS)
def test_each_of_the_papers_variants_uses_all_its_weights(build_model, batch, labels, variant):
    model = build_model(**PAPER_VARIANTS[variant]).train()
    model(**batch, labels=labels).loss.backward()
    assert [
        name for name, weight in model.named_parameters() if weight.requires_grad and weight.grad is None
    ] == []
    assert len(generate(model.eval(), batch, num_beams=2)) == 3


@pytest.mark.parametrize("gate_bias", [-1e4, 1e4])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_saturated_gate_leaves_the_loss_and_gradients_finite(build_model, batch, labels, gate_bias, dtype):
    model = build_model(copy_only_token_ids=[20]).to(dtype).train()
    torch.nn.init.constant_(model.copy_head.gate.bias, gate_bias)
    loss = model(**batch, labels=labels).loss
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.requires_grad)


def test_a_batch_without_any_edge(model, batch, labels):
    padded = model(**batch | {"edges": batch["edges"] * 0}, labels=labels).logits
    torch.testing.assert_close(
        model(**batch | {"edges": batch["edges"][:, :0]}, labels=labels).logits, padded
    )
    assert padded.isfinite().all()


def test_the_callers_length_wins_over_the_checkpoints(build_model, batch):
    model = build_model()
    model.generation_config.update(max_new_tokens=9, suppress_tokens=[3])
    lengths = [
        model.generate(**batch, **limit).shape[1] for limit in ({}, {"max_length": 4}, {"max_new_tokens": 5})
    ]
    assert lengths == [10, 4, 6]


def test_a_missing_graph_is_an_error(model, batch):
    with pytest.raises(ValueError, match="needs a graph"):
        model.generate(batch["input_ids"], max_new_tokens=2)


def test_a_document_past_the_positions_is_an_error(build_model, batch):
    with pytest.raises(ValueError, match=r"33 tokens.*takes 32.*truncation=True"):
        build_model().generate(input_ids=torch.full((3, 33), 5), edges=batch["edges"], max_new_tokens=2)


def test_the_default_config_is_the_papers():
    config = SemSumConfig()
    backbone = config.backbone_config
    assert (backbone.encoder_layers, config.graph_layers, backbone.decoder_layers) == (4, 3, 6)
    assert (config.hidden_size, backbone.encoder_ffn_dim, config.graph_attention_heads) == (512, 2048, 4)


@pytest.mark.parametrize(
    "settings", [{"graph_encoder": "gat"}, {"graph_attention_heads": 5}, {"graph_layers": 0}]
)
def test_an_impossible_config_is_refused(settings):
    with pytest.raises(ValueError, match="graph"):
        SemSumConfig(**settings)
