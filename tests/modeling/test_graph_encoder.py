"""The batched graph encoder against slow loops written from the papers' equations."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

NODES = 6
edge_lists = st.lists(
    st.tuples(st.integers(0, NODES - 1), st.integers(1, 5), st.integers(0, NODES - 1)), max_size=9
)


def slow_attention_layer(layer, states, edges, label_embeddings):
    attention, results = layer.attention, []
    for node, state in enumerate(states):
        relations = []
        for head, label, tail in edges:
            triple = torch.cat([states[head], label_embeddings[label], states[tail]])
            if head == node:
                relations.append(attention.outgoing(triple).relu())  # eq. 4
            if tail == node:
                relations.append((attention.incoming or attention.outgoing)(triple).relu())
        heads = []
        for part in torch.arange(len(state)).chunk(attention.heads):
            query = attention.query(state)[part]
            scores = [(attention.key(u)[part] @ query / len(part) ** 0.5).exp() for u in relations]  # eq. 5
            weighted = (
                score / sum(scores) * attention.value(u)[part]
                for score, u in zip(scores, relations, strict=True)
            )
            heads.append(sum(weighted, torch.zeros(len(part))))
        middle = layer.attention_norm(state + attention.output(torch.cat(heads)))  # eq. 6 and 7
        results.append(layer.ffn_norm(middle + layer.ffn(middle)))
    return torch.stack(results)


def slow_convolution_layer(layer, states, edges, label_embeddings):
    results = []
    for node, state in enumerate(states):
        messages = [layer.loop(state)]
        for head, label, tail in edges:
            outgoing_bias, incoming_bias = layer.label_biases(label_embeddings[label]).chunk(2)
            if head == node:
                messages.append(layer.outgoing(states[tail]) + outgoing_bias)
            if tail == node:
                messages.append(layer.incoming(states[head]) + incoming_bias)
        results.append(layer.norm(state + sum(m[-1].sigmoid() * m[:-1] for m in messages).relu()))
    return torch.stack(results)


def slow_encoder(encoder, config, states, edges):
    if config.adjacency_edges:
        edges = edges + [(node, 0, node + 1) for node in range(len(states) - 1)]
    slow_layer = slow_attention_layer if config.graph_encoder == "attention" else slow_convolution_layer
    by_layer = []
    for layer in encoder.layers:
        states = slow_layer(layer, states, edges, encoder.label_embeddings.weight)
        by_layer.append(states)
    if not config.layer_aggregation:
        return states
    outputs = [encoder.aggregation(node_layers)[0] for node_layers in torch.stack(by_layer, dim=1)]
    width = states.shape[1]
    return torch.stack([output[-1, :width] + output[0, width:] for output in outputs])  # eq. 8


@pytest.mark.parametrize(
    "variant",
    [
        {},
        {"separate_maps": False},
        {"layer_aggregation": False},
        {"adjacency_edges": True},
        {"graph_encoder": "gcn"},
    ],
    ids=str,
)
@settings(max_examples=12)
@given(edges=edge_lists)
@torch.no_grad()
def test_equals_the_equations(build_model, variant, edges):
    model = build_model(graph_layers=2, **variant)
    states = torch.randn(NODES + 2, 16)  # the last two are padding
    mask = torch.arange(NODES + 2) < NODES
    padded_edges = torch.tensor([*edges, (0, 0, 0)])
    fast, _ = model.graph_encoder(states[None], mask[None], padded_edges[None])
    slow = slow_encoder(model.graph_encoder, model.config, states[:NODES], edges)
    torch.testing.assert_close(fast[0, :NODES], slow, atol=2e-5, rtol=1e-4)


def test_each_nodes_attention_sums_to_one(build_model, batch, labels):
    weights = build_model()(**batch, labels=labels, output_attentions=True).graph_attentions[0]
    assert weights.shape == (3, 4, 3, 2)
    torch.testing.assert_close(weights[0, :, 0, 0] + weights[0, :, 1, 0], torch.ones(4))  # node 1's two edges
    torch.testing.assert_close(weights[0, :, 0, 1], torch.ones(4))  # node 0's only edge
    assert not weights[2].any()


def test_a_narrow_encoder_starts_as_the_identity(build_model, batch):
    model = build_model("bart", graph_hidden_size=8)
    sentence = model.backbone.get_encoder()(batch["input_ids"], batch["attention_mask"]).last_hidden_state
    torch.testing.assert_close(model.get_encoder()(**batch).last_hidden_state, sentence)


def toy_batch(size, length=6):
    """The answer is the word that the one edge labelled 1 points to. Nothing in the text shows which."""
    words = torch.rand(size, 30).argsort()[:, :length] + 5
    nodes = torch.rand(size, length).argsort()
    edges = torch.stack([nodes[:, :2], torch.tensor([1, 2]).expand(size, 2), nodes[:, 2:4]], dim=-1)
    return {"input_ids": words, "edges": edges, "labels": words.gather(1, nodes[:, 2:3])}


@pytest.mark.parametrize(("graph_encoder", "learns"), [("attention", True), ("gcn", True), ("none", False)])
def test_only_a_graph_encoder_learns_a_task_that_needs_the_graph(build_model, graph_encoder, learns):
    model = build_model(backbone_settings={"encoder_layers": 1}, graph_encoder=graph_encoder, graph_layers=1)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for _ in range(150):
        model(**toy_batch(32)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    unseen = toy_batch(300)
    answers = unseen.pop("labels")
    accuracy = (model.generate(**unseen, max_new_tokens=1)[:, 1:] == answers).float().mean()
    assert accuracy > 0.95 if learns else accuracy < 0.3
