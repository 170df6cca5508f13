import math
import string
import sys

import numpy as np
import pytest
import torch
from scipy.optimize import linprog
from transformers import AutoModel, AutoModelForSequenceClassification, BertModel

from semsum.evaluation import BertScore, Entailment, MoverScore, pretrained

PREDICTIONS = ["mayor opens new bridges", "storm hits town, the river", "a plan", "the vote closes", "rain."]
REFERENCES = [
    ["the new bridge opens"],
    ["rain hits the old town.", "storm after storm"],
    ["council plans a vote"],
    ["mayor closes the river", "a vote", "town council"],
    ["rain"],
]


@pytest.fixture(autouse=True)
def several_chunks(monkeypatch):
    monkeypatch.setattr(pretrained, "ROWS_AT_ONCE", 3)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def hidden_states(model, tokenizer, text):
    with torch.no_grad():
        output = model(**tokenizer(text, return_tensors="pt"), output_hidden_states=True)
    return unit(torch.cat(output.hidden_states).double().numpy())  # (layers, tokens, hidden)


def test_bertscore_is_greedy_matching_at_the_chosen_layer(bert, tokenizer):
    model = AutoModel.from_pretrained(bert)

    def f1(prediction, reference):
        first, second = (hidden_states(model, tokenizer, text)[3] for text in (prediction, reference))
        cosines = first @ second.T
        precision, recall = cosines.max(1)[1:-1].mean(), cosines.max(0)[1:-1].mean()
        return 200 * precision * recall / (precision + recall)

    expected = [
        max(f1(text, other) for other in row) for text, row in zip(PREDICTIONS, REFERENCES, strict=True)
    ]
    scores = BertScore(model=bert, layer=3, batch_size=2)(PREDICTIONS, REFERENCES)
    assert scores["bertscore"] == pytest.approx(expected, abs=1e-3)


def test_moverscore_is_the_optimum_of_the_transport_problem(bert, tokenizer):
    model = AutoModel.from_pretrained(bert)

    def words(text, corpus):
        layers, pieces = hidden_states(model, tokenizer, text)[-5:, 1:-1], tokenizer.tokenize(text)
        vectors = unit(np.concatenate([layers.min(0), layers.mean(0), layers.max(0)], axis=-1))
        kept = [i for i, piece in enumerate(pieces) if "##" not in piece and piece not in string.punctuation]
        counts = [sum(pieces[i] in tokenizer.tokenize(other) for other in corpus) for i in kept]
        idf = np.array([math.log((len(corpus) + 1) / (count + 1)) for count in counts])
        return vectors[kept], idf / idf.sum()

    def mover(prediction, reference):
        first, supply = words(prediction, PREDICTIONS)
        second, demand = words(reference, [text for row in REFERENCES for text in row])
        costs = ((first[:, None] - second) ** 2).sum(-1)
        rows, columns = np.indices(costs.shape).reshape(2, -1)
        sums = [rows == i for i in range(len(first))] + [columns == j for j in range(len(second))]
        return 100 * (1 - linprog(costs.ravel(), A_eq=np.array(sums, float), b_eq=[*supply, *demand]).fun)

    expected = [
        np.mean([mover(text, other) for other in row])
        for text, row in zip(PREDICTIONS, REFERENCES, strict=True)
    ]
    scores = MoverScore(model=bert, batch_size=2)(PREDICTIONS, REFERENCES)
    assert scores["moverscore"] == pytest.approx(expected, abs=1e-3)


def test_moverscore_of_a_single_row_still_tells_texts_apart(bert):
    metric = MoverScore(model=bert)
    assert metric(["new bridge"], ["new bridge"])["moverscore"] == pytest.approx([100], abs=1e-3)
    assert metric(["old storm"], ["new bridge"])["moverscore"] < 99


def test_entailment_reads_the_document_as_the_premise(bert, tokenizer, tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(bert).requires_grad_(False)
    pairs = [(text, headline) for row in REFERENCES for text in row for headline in PREDICTIONS]
    logits = torch.cat([model(**tokenizer(*pair, return_tensors="pt")).logits for pair in pairs])
    # Random weights favour one label, so move the boundary to the middle of the pairs.
    model.classifier.bias -= logits.mean(0)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    expected = (100 * (logits - logits.mean(0)).argmax(1)).tolist()
    documents, headlines = zip(*pairs, strict=True)
    assert set(expected) == {0, 100}
    assert (
        Entailment(model=str(tmp_path), batch_size=2)(headlines, documents=documents)["entailed"].tolist()
        == expected
    )


def test_bfloat16_is_close_to_float32_and_is_signed(bert):
    full, half = (BertScore(model=bert, layer=1, dtype=dtype) for dtype in ("float32", "bfloat16"))
    expected = full(PREDICTIONS, REFERENCES)["bertscore"]
    assert half(PREDICTIONS, REFERENCES)["bertscore"] == pytest.approx(expected, abs=1)
    assert "dtype:bfloat16" in half.signature


def test_only_the_papers_encoders_are_marked_comparable(bert):
    assert BertScore().signature.endswith("layer:18|idf:no|comparable:yes")
    assert BertScore(model="google-bert/bert-base-uncased").signature.endswith("layer:9|idf:no|comparable:no")
    assert MoverScore(model=bert).signature.endswith("comparable:no")


def test_errors_name_their_cause(bert, save_tiny, monkeypatch):
    unlabelled = save_tiny(BertModel, hidden_size=8, num_attention_heads=1, num_hidden_layers=1)
    for metric, message in [
        (BertScore(model=bert), "--bertscore-layer"),
        (BertScore(model=bert, layer=7), "between 0 and 6"),
        (Entailment(model=unlabelled), 'no label "entailment"'),
        (MoverScore(model=bert, device="abacus"), 'device "abacus"'),
    ]:
        with pytest.raises(ValueError, match=message):
            metric(["a"], ["a"], ["a"])
    monkeypatch.setitem(sys.modules, "ot", None)
    with pytest.raises(ImportError, match=r"\[metrics\]"):
        MoverScore()


@pytest.mark.slow
def test_the_default_bertscore_equals_the_authors_scorer():
    from bert_score import BERTScorer

    metric = BertScore()
    expected = BERTScorer(model_type=metric.model, num_layers=18).score(PREDICTIONS, REFERENCES)[2]
    assert metric(PREDICTIONS, REFERENCES)["bertscore"] == pytest.approx(100 * expected.numpy(), abs=1e-3)


@pytest.mark.slow
def test_the_default_nli_model_notices_a_dropped_negation():
    headlines = ["Council approves stadium", "Council does not approve stadium", "Apples </s> <unk> fall"]
    documents = ["The council did not approve the new stadium, officials said."] * 3
    assert Entailment()(headlines, documents=documents)["entailed"].tolist() == [0, 100, 0]
