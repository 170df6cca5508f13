import pytest
import torch

from semsum.inference import load_summarizer
from semsum.trainers.recipe import load_recipe, merged

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

# With the library's initial weights, a Transformer this narrow takes five times as long to learn the verbs.
SEMSUM = {"model_config": {"backbone_config": {"init_std": 0.15}}}
ACABS = {"model_type": "acabs", "model_config": {"embedding_size": 32, "hidden_size": 32}}
REWARDED = {
    "task": "actor-critic",
    "likelihood_epochs": 90,
    "rewards": {"rouge": 1, "critic": 0.1},
    "policy_learning_rate": 1e-4,
    "max_sample_tokens": 8,
}


@pytest.mark.parametrize("precision", [{}, {"bf16": True}, {"fp16": True}], ids=["float32", "bf16", "fp16"])
@pytest.mark.parametrize("model", [SEMSUM, ACABS], ids=["semsum", "acabs"])
@pytest.mark.parametrize("task", [{}, REWARDED], ids=["likelihood", "actor-critic"])
def test_a_model_trained_on_a_gpu_works_on_a_cpu(run_recipe, tiny_recipe, pairs, precision, model, task):
    if model is SEMSUM:
        model = {"model_config": merged(load_recipe(tiny_recipe), model)["model_config"]}
    _, folder = run_recipe(tiny_recipe, max_steps=300, learning_rate=3e-3, **precision, **model, **task)
    documents, summaries = zip(*pairs, strict=True)
    results = load_summarizer(folder, device="cpu", guards=False)(list(documents))
    right = [
        found["summary_text"].lower() == wanted.lower()
        for found, wanted in zip(results, summaries, strict=True)
    ]
    assert sum(right) >= 0.8 * len(pairs)
