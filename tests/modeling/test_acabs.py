import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, AutoModelForSeq2SeqLM

from semsum import ACAbsConfig, ACAbsForConditionalGeneration
from semsum.modeling.critic import SummaryCritic
from semsum.modeling.recurrent import BiGRU

VARIANTS = {
    "paper": {},
    "copying": {"use_copy": True, "tie_word_embeddings": True, "copy_only_token_ids": [10]},
}


def build(**settings):
    torch.manual_seed(0)
    model = ACAbsForConditionalGeneration(ACAbsConfig(40, embedding_size=6, hidden_size=8, **settings))
    for weight in model.parameters():  # large enough for every input to matter
        torch.nn.init.normal_(weight, std=0.7)
    return model.eval()


@pytest.fixture(params=VARIANTS)
def model(request):
    return build(**VARIANTS[request.param])


@pytest.fixture
def batch(batch):
    return {name: batch[name] for name in ("input_ids", "attention_mask")}


def generate(model, batch, **settings):
    torch.manual_seed(1)
    return model.generate(**batch, max_new_tokens=6, min_new_tokens=3, **settings)


def step(gru, inputs, state):
    return gru(inputs[None], state[None])[1][0]


@torch.no_grad()
def test_it_follows_the_papers_equations_one_step_at_a_time(batch, labels):
    model = build()
    encoder, decoder = model.encoder, model.decoder
    words = encoder.embeddings(batch["input_ids"][1, :4])
    source = torch.cat([encoder.gru.rightward(words)[0], encoder.gru.leftward(words.flip(0))[0].flip(0)], -1)
    first = second = decoder.start(source.mean(0)).tanh()
    expected = []
    for word in encoder.embeddings(torch.tensor([2, 10])):
        first = step(decoder.first, word, first)
        scores = decoder.attention_score(
            (decoder.attention_query(first) + encoder.attention_key(source)).tanh()
        )
        second = step(decoder.second, torch.cat([word, scores[:, 0].softmax(0) @ source]), second)
        expected.append(model.lm_head(second))
    torch.testing.assert_close(model(**batch, labels=labels).logits[1, :2], torch.stack(expected))


@settings(max_examples=25)
@given(st.lists(st.lists(st.booleans(), min_size=5, max_size=5).filter(any), min_size=1, max_size=3))
def test_the_bigru_reads_only_real_tokens_wherever_padding_is(masks):
    torch.manual_seed(0)
    gru, mask = BiGRU(3, 4), torch.tensor(masks)
    inputs = torch.randn(len(mask), 5, 3)
    for row, real, states, ends in zip(inputs, mask, *gru(inputs, mask), strict=True):
        rightward, leftward = gru.rightward(row[real])[0], gru.leftward(row[real].flip(0))[0].flip(0)
        torch.testing.assert_close(states[real], torch.cat([rightward, leftward], -1))
        torch.testing.assert_close(ends, torch.cat([rightward[-1], leftward[0]]))


def test_the_cheap_loss_and_its_gradient_equal_the_full_ones(model, batch, labels):
    full, cheap = (model(**batch, labels=labels, loss_only=flag) for flag in (False, True))
    expected = torch.nn.functional.cross_entropy(full.logits.mT, labels, reduction="none")
    torch.testing.assert_close(cheap.label_log_probs, -expected)
    torch.testing.assert_close(cheap.loss, full.loss)
    weights = list(model.parameters())
    torch.testing.assert_close(
        torch.autograd.grad(cheap.loss, weights), torch.autograd.grad(full.loss, weights)
    )


def test_copying_sums_to_one_and_takes_only_from_the_source(batch, labels):
    output = build(**VARIANTS["copying"])(**batch, labels=labels, output_attentions=True)
    probabilities = output.logits.exp()
    torch.testing.assert_close(probabilities.sum(-1), torch.ones(3, 4))
    assert not output.copy_attentions.mT[batch["attention_mask"] == 0].any()
    copied = (1 - output.generation_gates[1]) * output.copy_attentions[1, :, [0, 2]].sum(-1)
    torch.testing.assert_close(probabilities[1, :, 10], copied)
    assert probabilities[[0, 2], :, 10].max() < 1e-20


@pytest.mark.parametrize("side", ["left", "right"])
def test_padding_changes_nothing(model, batch, labels, side):
    alone = {"input_ids": batch["input_ids"][1:2, :4].clone()}
    if side == "left":
        for rows in batch.values():
            rows[1] = rows[1].roll(2)
    torch.testing.assert_close(
        model(**batch, labels=labels).logits[1, :2], model(**alone, labels=labels[1:2, :2]).logits[0]
    )
    summary = generate(model, alone, num_beams=3)[0]
    assert generate(model, batch, num_beams=3)[1, : len(summary)].tolist() == summary.tolist()


@pytest.mark.parametrize("search", [{}, {"num_beams": 3}, {"do_sample": True, "num_return_sequences": 2}])
def test_cached_equals_uncached(model, batch, search):
    cached, uncached = (
        generate(model, batch, use_cache=flag, output_logits=True, return_dict_in_generate=True, **search)
        for flag in (True, False)
    )
    assert cached.sequences.tolist() == uncached.sequences.tolist()
    torch.testing.assert_close(cached.logits, uncached.logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("auto_class", [AutoModel, AutoModelForSeq2SeqLM])
def test_save_and_reload(model, batch, labels, auto_class, tmp_path):
    model.save_pretrained(tmp_path)
    reloaded, report = auto_class.from_pretrained(tmp_path, output_loading_info=True)
    assert type(reloaded) is ACAbsForConditionalGeneration
    assert not any(report.values())
    assert torch.equal(reloaded(**batch, labels=labels).logits, model(**batch, labels=labels).logits)
    assert (reloaded.lm_head.weight is reloaded.encoder.embeddings.weight) == model.config.tie_word_embeddings


def test_new_tokens_leave_the_old_ones_scores(batch, labels):
    model = build()
    before = model(**batch, labels=labels).logits
    model.resize_token_embeddings(44, mean_resizing=False)
    after = model(**batch, labels=labels).logits
    assert after.shape[-1] == 44
    torch.testing.assert_close(after[..., :40], before)


@pytest.mark.parametrize("gate_bias", [-1e4, 1e4])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_a_saturated_gate_leaves_the_loss_and_gradients_finite(batch, labels, gate_bias, dtype):
    model = build(**VARIANTS["copying"], dropout=0.2).to(dtype).train()
    torch.nn.init.constant_(model.copy_head.gate.bias, gate_bias)
    loss = model(**batch, labels=labels, loss_only=True).loss
    loss.backward()
    assert loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in model.parameters())


def test_the_default_config_is_the_papers():
    config = ACAbsConfig()
    assert (config.embedding_size, config.hidden_size, config.use_copy) == (300, 500, False)


def test_copy_only_tokens_need_copying():
    with pytest.raises(ValueError, match="need use_copy"):
        ACAbsConfig(copy_only_token_ids=[5])


def test_the_critic_reads_both_sides_but_not_padding_and_cannot_train_the_actor():
    torch.manual_seed(0)
    critic, mask = SummaryCritic(6, 4, 5), torch.tensor([[True, True, False]])
    source, summary = torch.randn(1, 6, requires_grad=True), torch.randn(1, 3, 4, requires_grad=True)
    logits = critic(source, summary, mask)
    torch.testing.assert_close(critic(source, summary[:, :2], mask[:, :2]), logits)
    assert not torch.allclose(critic(source.flip(1), summary, mask), logits)
    assert not torch.allclose(critic(source, summary[:, [1, 0, 2]], mask), logits)
    logits.sum().backward()
    assert source.grad is None and summary.grad is None
