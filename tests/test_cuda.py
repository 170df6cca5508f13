import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GenerationMixin

import semsum
from semsum.inference import load_summarizer
from semsum.tokenization.dm_parser import DMParser, encode_words, pad_words
from semsum.trainers.rollouts import without_dropout

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

DOCUMENTS = [
    "A storm closed roads and schools across northern Spain on Tuesday.",
    "Borealis Mining said on Monday that it will cut 1,200 jobs at its copper mine in Chile.",
    "Voters in Ghana went to the polls on Sunday to choose a new president, officials said.",
]
small_models = pytest.mark.parametrize("name", ["semsum-gigaword", "acabs-gigaword"])


def load(name):
    folder = semsum.checkpoint(name)
    batch = AutoTokenizer.from_pretrained(folder)(
        DOCUMENTS, text_target=["storm closes roads"] * 3, padding=True, return_tensors="pt"
    )
    return AutoModelForSeq2SeqLM.from_pretrained(folder).cuda(), batch.to("cuda")


@small_models
def test_the_pipeline_writes_what_the_cpu_writes(name):
    on_cpu, on_gpu = (load_summarizer(name, device=device, exact=True) for device in ("cpu", "cuda"))
    assert on_gpu(DOCUMENTS) == on_cpu(DOCUMENTS)


@small_models
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float16"])
def test_the_pipeline_keeps_limits_and_scores(name, dtype):
    summarize = load_summarizer(name, device="cuda", dtype=dtype)
    results = summarize(DOCUMENTS, max_words=5, return_scores=True)
    for document, result in zip(DOCUMENTS, results, strict=True):
        words = result["summary_text"].split()
        assert 1 < len(words) <= 5 and words[0].lower() in document.lower()
        assert -100 < result["score"] < 0


@small_models
def test_generate_gives_the_librarys_tokens(name):
    model, batch = load(name)
    del batch["labels"]
    assert model.generate(**batch).tolist() == GenerationMixin.generate(model, **batch).tolist()


def assert_small_gradients_survive(model, loss):
    """A large batch makes each token's gradient too small for float16."""
    gradients = []
    for is_mixed in (False, True):
        model.zero_grad()
        with without_dropout(model):
            with torch.autocast("cuda", torch.bfloat16, enabled=is_mixed):
                scaled = loss() * 1e-9
            scaled.backward()
        layers = (module for module in model.modules() if isinstance(module, torch.nn.RNNBase))
        gradients.append(torch.stack([(layer.weight_ih_l0.grad * 1e9).norm() for layer in layers]))
    torch.testing.assert_close(gradients[1], gradients[0], rtol=0.25, atol=0)


@small_models
def test_bfloat16_keeps_a_summarizers_small_gradients(name):
    model, batch = load(name)
    assert_small_gradients_survive(model, lambda: model(**batch).loss)


def test_bfloat16_keeps_the_parsers_small_gradients():
    parser = DMParser(semsum.checkpoint("dm-parser"))
    batch = pad_words(encode_words(parser.vocabulary, [["Otters", "eat", "clams"]]))
    batch |= {"labels": torch.ones(1, 3, 3).triu(1).long(), "top_labels": torch.tensor([[1, 0, 0]]).bool()}
    model, batch = parser.model.cuda(), {name: tensor.cuda() for name, tensor in batch.items()}
    assert_small_gradients_survive(model, lambda: model(**batch).loss)


def test_the_parser_finds_what_the_cpu_finds():
    parser = DMParser(semsum.checkpoint("dm-parser"))
    on_cpu = parser.parse(DOCUMENTS)
    parser.model.cuda()
    assert parser.parse(DOCUMENTS) == on_cpu
