"""The metrics inside the `evaluate` library and `Seq2SeqTrainer`."""

import evaluate
import numpy as np
import pytest
from transformers import (
    AutoModelForSeq2SeqLM,
    DataCollatorForSeq2Seq,
    EvalPrediction,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

from semsum.evaluation import METRICS, get_metric, load_evaluate_module, make_compute_metrics

ROWS = {
    "predictions": ["mayor opens bridge", "storm hits"],
    "references": ["new bridge opens", "rain hits town"],
    "documents": ["the mayor opens a new bridge", "rain hits the old town"],
}


@pytest.mark.parametrize("name", METRICS)
def test_a_module_gives_the_metrics_means(name, every_metric):
    metric, module = get_metric(name, **every_metric[name]), load_evaluate_module(name, **every_metric[name])
    result = module.compute(**{key: ROWS[key] for key in ("predictions", *metric.needs)})
    assert isinstance(module, evaluate.Metric)
    assert result.pop(f"{name}_signature") == metric.signature
    assert result == pytest.approx({column: values.mean() for column, values in metric(**ROWS).items()})


def test_a_module_gathers_batches_with_several_references():
    module = load_evaluate_module("rouge", protocol="duc2004")
    module.add_batch(predictions=["a b"], references=[["a b", "c d"]])
    module.add(prediction="a", reference=["a"])
    assert module.compute()["rouge1"] == 75


def test_modules_combine():
    both = evaluate.combine([load_evaluate_module("rouge"), load_evaluate_module("defects")])
    result = both.compute(predictions=["a a"], references=["a a"])
    assert (result["rouge1"], result["repetition"]) == (100, 100)


def padded(tokenizer, texts):
    ids = np.array(tokenizer(texts, padding="max_length", max_length=12).input_ids)
    return np.where(ids == tokenizer.pad_token_id, -100, ids)


def test_padding_is_dropped_and_unknown_tokens_are_counted(tokenizer):
    ids = padded(tokenizer, ["new bridge opens", "storm hits 北"])
    scores = make_compute_metrics(tokenizer)(EvalPrediction(ids, ids))
    assert (scores["rouge2"], scores["unknown_tokens"], scores["length"]) == (100, 50, 3)


def test_real_references_replace_the_labels(tokenizer):
    ids = padded(tokenizer, ["new bridge"])
    compute = make_compute_metrics(tokenizer, ["new bridge for 2031"], ["a bridge"], protocol="duc2004")
    scores = compute(EvalPrediction(ids, ids))
    assert (scores["rouge1"], scores["novel_words"]) == (50, 50)


def test_logits_are_refused(tokenizer):
    with pytest.raises(ValueError, match="predict_with_generate"):
        make_compute_metrics(tokenizer)(EvalPrediction((np.zeros((1, 2, 3)),), np.zeros((1, 2), int)))


def test_a_trainer_logs_the_scores(bart, tokenizer, tmp_path):
    rows = [
        {"input_ids": tokenizer(document).input_ids, "labels": tokenizer(reference).input_ids}
        for document, reference in zip(ROWS["documents"], ROWS["references"], strict=True)
    ]
    trainer = Seq2SeqTrainer(
        AutoModelForSeq2SeqLM.from_pretrained(bart),
        Seq2SeqTrainingArguments(
            tmp_path,
            predict_with_generate=True,
            generation_max_length=8,
            per_device_eval_batch_size=1,
            use_cpu=True,
        ),
        data_collator=DataCollatorForSeq2Seq(tokenizer),
        compute_metrics=make_compute_metrics(tokenizer, ROWS["references"], ROWS["documents"]),
    )
    logged = trainer.evaluate(rows)
    assert {"eval_rouge1", "eval_repetition", "eval_unsupported"} <= set(logged)
    assert logged["eval_length"] > 0
