import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import constants
from torch import nn
from transformers import AutoTokenizer

import semsum
from semsum.inference import SummarizationPipeline, calibration, exporting, load_summarizer
from semsum.inference.calibration import Calibration
from semsum.inference.exporting import Exported
from semsum.inference.int8 import int8_twin, keep_rows_apart
from semsum.inference.parsing import Int8Parser
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graphs import Graph

NEWS = (Path(__file__).parents[2] / "examples" / "news.txt").read_text(encoding="utf-8").splitlines()
TOKENS = {"pad_token_id": 0, "eos_token_id": 3, "decoder_start_token_id": 2}
BART = {"encoder_layers": 1, "decoder_layers": 2, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "init_std": 0.5}
BACKBONES = {
    "marian": BART,
    "bart": BART | {"model_type": "bart", "forced_eos_token_id": None},
    "t5": {"model_type": "t5", "num_layers": 1, "num_heads": 2, "d_kv": 8, "d_ff": 8},
}


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)


def narrow_pipeline(tokenizer, kind="marian", **settings):
    """Too narrow for int8, so its exported graphs must give torch's very tokens."""
    torch.manual_seed(0)
    tokens = TOKENS | {"vocab_size": len(tokenizer)}
    if kind == "acabs":
        tokenizer = AutoTokenizer.from_pretrained(semsum.checkpoint("acabs-gigaword"))
        config = semsum.ACAbsConfig(embedding_size=16, hidden_size=16, **tokens, **settings)
        model = semsum.ACAbsForConditionalGeneration(config)
    else:
        backbone = BACKBONES[kind] | tokens | {"d_model": 16}
        model = semsum.SemSumForConditionalGeneration(
            semsum.SemSumConfig(backbone_config=backbone, **settings)
        )
    options = {"guards": False, "return_tensors": True, "num_beams": 3, "max_new_tokens": 7}
    return SummarizationPipeline(model=model.eval(), tokenizer=tokenizer, no_repeat_ngram_size=2, **options)


def tokens(summarizer, documents=NEWS, **options):
    return [result["summary_token_ids"].tolist() for result in summarizer(documents, **options)]


def call(module, inputs):
    output = module(inputs)
    return (output[0], output[1][0]) if isinstance(module, nn.LSTM) or hasattr(module, "ways") else (output,)


@pytest.mark.parametrize(
    ("layer", "apart", "input_range"),
    [
        (nn.Linear(96, 64), False, None),
        (nn.Linear(96, 64, bias=False), True, None),
        (nn.Linear(96, 64), True, None),
        (nn.Linear(96, 64), True, (-4, 5)),
        (nn.LSTM(96, 64, batch_first=True), False, None),
        (nn.LSTM(96, 64, bidirectional=True), False, None),
    ],
)
@torch.no_grad()
def test_int8_layers_are_close_to_torchs(layer, apart, input_range):
    torch.manual_seed(0)
    layer.reset_parameters()
    twin = int8_twin(layer, ranges={layer: input_range})
    keep_rows_apart(twin, apart)
    exported = Exported(twin, call, [repr(layer), apart, input_range], [0, 1])
    for inputs in (torch.randn(2, 3, 96), torch.randn(5, 4, 96)):
        for ours, theirs in zip(exported(inputs.numpy()), call(layer, inputs), strict=True):
            assert 0 < np.linalg.norm(ours - theirs.numpy()) < 0.03 * theirs.norm()


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("marian", {"adjacency_edges": True}),
        ("bart", {"graph_encoder": "gcn", "use_copy": False, "graph_hidden_size": 8}),
        ("t5", {"separate_maps": False, "layer_aggregation": False}),
        ("marian", {"keyword_head_size": 8, "keyword_weight": 30.0}),
        ("acabs", {"use_copy": True}),
        ("acabs", {"use_copy": False, "tie_word_embeddings": False}),
    ],
)
def test_exported_graphs_give_torchs_tokens(tokenizer, monkeypatch, kind, settings):
    summarizer = narrow_pipeline(tokenizer, kind, **settings)
    monkeypatch.setattr(
        summarizer.engine, "parser", lambda exact: getattr(summarizer.tokenizer, "parser", None)
    )
    documents = ["Hello", *NEWS]
    assert tokens(summarizer, documents[:1]) == tokens(summarizer, documents[:1], exact=True)
    assert tokens(summarizer, documents) == tokens(summarizer, documents, exact=True)
    favouring = {"encoder_repetition_penalty": 1.5, "batch_size": 1}  # in torch, padding is favoured too
    assert tokens(summarizer, NEWS[:2], **favouring) == tokens(summarizer, NEWS[:2], **favouring, exact=True)


def test_exact_tokens_are_the_stock_loops(summarizer):
    options = {"return_tensors": True, "exact": True}
    assert tokens(summarizer, **options) == tokens(summarizer, **options, logits_processor=[])


def test_int8_mostly_writes_the_exact_headlines(summarizer):
    same = [ours == exact for ours, exact in zip(summarizer(NEWS), summarizer(NEWS, exact=True), strict=True)]
    assert sum(same) >= len(NEWS) / 2


def test_no_batch_or_thread_count_changes_a_beam(summarizer, monkeypatch):
    def beams(documents, threads):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        found = summarizer.headlines(documents, num_return_sequences=4, guards=False)
        return [[headline.ids for headline in headlines] for headlines in found]

    documents = [*NEWS, *(" ".join(document.split()[:9]) for document in NEWS), ", and ".join(NEWS)[:700]]
    assert beams(documents, 1) == beams(documents, 3) == [beams([each], 2)[0] for each in documents]


def test_the_int8_parser_finds_nearly_the_same_edges():
    parser = DMParser(semsum.checkpoint("dm-parser"))
    texts = ["", "UNK", *NEWS]
    ours, exact = (
        {(row, edge) for row, graph in enumerate(each.parse(texts)) for edge in graph.edges}
        for each in (Int8Parser(parser), parser)
    )
    assert len(ours ^ exact) < 0.05 * len(exact)


def test_training_in_place_reaches_the_headlines(tokenizer):
    summarizer = narrow_pipeline(tokenizer, use_copy=False)
    assert {100} != {ids[1] for ids in tokens(summarizer)}
    with torch.no_grad():
        summarizer.model.backbone.final_logits_bias[0, 100] = 1e3
    assert {100} == {ids[1] for ids in tokens(summarizer)}


def test_a_fused_optimizer_reaches_the_headlines(tokenizer):
    summarizer = narrow_pipeline(tokenizer, graph_encoder="none")
    before, weights = tokens(summarizer), list(summarizer.model.get_decoder().layers.parameters())
    for weight in weights:
        weight.grad = torch.randn_like(weight)
    torch.optim.AdamW(weights, lr=0.5, fused=True).step()
    assert before != tokens(summarizer) == tokens(summarizer, exact=True)


@pytest.mark.parametrize("first_use", ["untrained", "under autocast", "another activation"])
def test_a_kept_graph_does_not_carry_over_its_first_use(tokenizer, monkeypatch, tmp_path, first_use):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    first, second = (narrow_pipeline(tokenizer, graph_encoder="none") for _ in range(2))
    for layer in first.model.get_decoder().layers if first_use == "another activation" else ():
        layer.activation_fn = nn.Tanh()
    with torch.autocast("cpu", enabled=first_use == "under autocast"):
        tokens(first)
    for weight in second.model.parameters():  # at first, all norms and biases are equal
        weight.data += torch.randn_like(weight) / 2
    assert tokens(second) == tokens(second, exact=True)


def test_a_users_own_parser_is_asked():
    class Silent(DMParser):
        def parse_words(self, sentences):
            return [Graph(list(words), []) for words in sentences]

    summarizer = load_summarizer()
    summarizer.tokenizer.parser = Silent(semsum.checkpoint("dm-parser"))
    assert summarizer.preprocess(NEWS[:1])[0].inputs["edges"] == []


def test_tokens_that_the_model_lacks_are_named():
    summarizer = load_summarizer("acabs-gigaword")
    summarizer.tokenizer.add_tokens(["quillfeather"])
    with pytest.raises(ValueError, match="resize_token_embeddings"):
        summarizer("Quillfeather will cut jobs by March, it said on Monday.")


def test_a_hook_is_not_bypassed(tokenizer):
    summarizer, calls = narrow_pipeline(tokenizer), []
    summarizer.model.graph_encoder.register_forward_hook(lambda *_: calls.append(1))
    tokens(summarizer, NEWS[:1])
    calls.clear()
    tokens(summarizer, NEWS[:1])
    assert calls


def test_a_calibration_holds_only_for_its_weights(tokenizer, monkeypatch, tmp_path):
    model = narrow_pipeline(tokenizer, graph_encoder="none").model
    usual, rare = {"input_ids": [7, 8], "labels": [7, 100, 101, 3]}, {"input_ids": [7], "labels": [102, 3]}
    rows = [row | {"edges": [[0, 0, 0]]} for row in [usual] * 99 + [rare]]
    calibration.calibrate(model, tokenizer, rows)
    assert Calibration.stored(model) == (None, [])  # too few to tell
    monkeypatch.setattr(calibration, "MIN_PAIRS", 100)
    calibration.calibrate(model, tokenizer, rows)
    copy.deepcopy(model).half().save_pretrained(tmp_path)
    loaded = type(model).from_pretrained(tmp_path, dtype="float32")
    assert Calibration.stored(loaded).shortlist == [3, 100, 101]
    low, high = Calibration.stored(loaded).by_layer(loaded)[loaded.get_decoder().layers[0].fc2]
    assert low == 0 < high  # it follows a ReLU
    with torch.no_grad():
        model.copy_head.gate.bias += 0.1
    assert Calibration.stored(model) == (None, [])


@pytest.mark.parametrize("name", ["semsum-gigaword", "acabs-gigaword"])
def test_the_bundled_calibrations_fit_their_weights(name):
    shortlist, ranges = Calibration.stored(load_summarizer(name).model)
    assert len(shortlist) > 1000 and all(low < high for low, high in ranges)


def test_graphs_are_kept_without_weights_and_survive_damage(tokenizer, monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path)
    expected = tokens(narrow_pipeline(tokenizer))
    files = list(tmp_path.rglob("*.graph"))
    assert len(files) == 5 and all(path.stat().st_size < 300_000 for path in files)
    with monkeypatch.context() as patch:
        patch.setattr(exporting, "_trace", None)
        assert tokens(narrow_pipeline(tokenizer)) == expected
    for path in files:
        path.write_bytes(path.read_bytes()[:100])
    assert tokens(narrow_pipeline(tokenizer)) == expected


def test_a_cache_that_cannot_be_written_costs_only_time(tokenizer, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", tmp_path / "file")
    assert len(tokens(narrow_pipeline(tokenizer, "acabs"))) == len(NEWS)


def test_a_document_past_the_models_length_is_refused():
    with pytest.raises(ValueError, match="truncation=True"):
        load_summarizer()("word " * 400, lead=False, truncation=False)


def test_a_used_pipeline_can_be_pickled_and_copied():
    summarizer = load_summarizer()
    expected = summarizer(NEWS)
    assert pickle.loads(pickle.dumps(summarizer))(NEWS) == copy.deepcopy(summarizer)(NEWS) == expected
