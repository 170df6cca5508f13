"""SemSUM's graph encoder, and the GCN that the paper compares it with."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_semsum import SemSumConfig
from .recurrent import recur


class Relations(NamedTuple):
    """A batch's edges. Each field is (batch, edges)."""

    heads: Tensor
    labels: Tensor
    tails: Tensor
    mask: Tensor

    @property
    def ends(self) -> Tensor:
        """(batch, 2 * edges): every edge's head, then every edge's tail."""
        return torch.cat([self.heads, self.tails], dim=1)

    def incidence(self, node_count: int) -> Tensor:
        """(batch, nodes, 2 * edges): whether that end of an edge is at that node. Padding is at none."""
        nodes = torch.arange(node_count, device=self.mask.device)[:, None]
        return (self.ends[:, None] == nodes) & self.mask.repeat(1, 2)[:, None]


def _at_nodes(states: Tensor, nodes: Tensor) -> Tensor:
    offsets = torch.arange(states.shape[0], device=nodes.device)[:, None] * states.shape[1]
    return functional.embedding(nodes + offsets, states.flatten(0, 1))


def _halves(tensor: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    half = tensor.shape[dim] // 2
    return tensor.narrow(dim, 0, half), tensor.narrow(dim, half, half)


class GraphAttention(nn.Module):
    """Each node attends to the labelled triples that it is part of. A node without edges gets zeros."""

    def __init__(self, width: int, heads: int, separate_maps: bool) -> None:
        super().__init__()
        self.heads, self.head_size = heads, width // heads
        self.outgoing = nn.Linear(3 * width, width)
        self.incoming = nn.Linear(3 * width, width) if separate_maps else None
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, bias=False) for _ in range(4)
        )

    def forward(self, states: Tensor, relations: Relations, label_states: Tensor) -> tuple[Tensor, Tensor]:
        head_states, tail_states = _at_nodes(states, relations.heads), _at_nodes(states, relations.tails)
        triples = torch.cat([head_states, label_states, tail_states], dim=-1)
        outgoing = self.outgoing(triples)
        incoming = outgoing if self.incoming is None else self.incoming(triples)
        messages = torch.cat([outgoing, incoming], dim=1).relu()  # eq. 4, (batch, 2 * edges, width)

        queries, keys, values = (
            tensor.reshape(*tensor.shape[:2], self.heads, self.head_size).transpose(1, 2)
            for tensor in (self.query(states), self.key(messages), self.value(messages))
        )
        # Scoring every node against every edge, and masking, is quicker than scattering sums.
        meets = relations.incidence(states.shape[1])[:, None]
        scores = (queries @ keys.transpose(2, 3)).float() * self.head_size**-0.5
        weights = scores.masked_fill(~meets, torch.finfo(scores.dtype).min).softmax(-1) * meets  # eq. 5
        gathered = (weights.to(values.dtype) @ values).transpose(1, 2).flatten(2)
        by_edge = torch.stack(_halves(weights.sum(2), 2), dim=-1)  # (batch, heads, edges, 2)
        return self.output(gathered), by_edge  # eq. 6


class GraphAttentionLayer(nn.Module):
    def __init__(self, config: SemSumConfig, width: int) -> None:
        super().__init__()
        inner_width = config.graph_ffn_size or 4 * width
        self.attention = GraphAttention(width, config.graph_attention_heads, config.separate_maps)
        self.attention_norm = nn.LayerNorm(width)
        self.ffn = nn.Sequential(nn.Linear(width, inner_width), nn.ReLU(), nn.Linear(inner_width, width))
        self.ffn_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.graph_dropout)

    def forward(self, states: Tensor, relations: Relations, label_states: Tensor) -> tuple[Tensor, Tensor]:
        gathered, weights = self.attention(states, relations, label_states)
        states = self.attention_norm(states + self.dropout(gathered))  # eq. 7
        return self.ffn_norm(states + self.dropout(self.ffn(states))), weights


class GraphConvolutionLayer(nn.Module):
    """Marcheggiani, Bastings and Titov (2018): a matrix by direction, a bias by label, a gate by edge."""

    def __init__(self, config: SemSumConfig, width: int) -> None:
        super().__init__()
        # The last column of each is its gate.
        self.loop, self.outgoing, self.incoming = (nn.Linear(width, width + 1) for _ in range(3))
        self.label_biases = nn.Linear(width, 2 * (width + 1), bias=False)
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.graph_dropout)

    def forward(self, states: Tensor, relations: Relations, label_states: Tensor) -> tuple[Tensor, Tensor]:
        head_states, tail_states = _at_nodes(states, relations.heads), _at_nodes(states, relations.tails)
        messages = torch.cat([self.outgoing(tail_states), self.incoming(head_states)], dim=1)
        messages = messages + torch.cat(_halves(self.label_biases(label_states), 2), dim=1)
        gates = messages[..., -1:].sigmoid() * relations.mask.repeat(1, 2)[..., None]
        loop = self.loop(states)
        total = relations.incidence(states.shape[1]).to(messages.dtype) @ (gates * messages[..., :-1])
        total = total + loop[..., -1:].sigmoid() * loop[..., :-1]
        by_edge = torch.cat(_halves(gates, 1), dim=-1)[:, None]  # (batch, 1, edges, 2)
        return self.norm(states + self.dropout(total.relu())), by_edge


class GraphEncoder(nn.Module):
    def __init__(self, config: SemSumConfig) -> None:
        super().__init__()
        width = config.graph_hidden_size or config.hidden_size
        layer_class = GraphAttentionLayer if config.graph_encoder == "attention" else GraphConvolutionLayer
        self.adjacency_edges = config.adjacency_edges
        # Padding is masked, which leaves row 0 free for the adjacency label.
        self.label_embeddings = nn.Embedding(config.num_edge_labels + 1, width)
        self.layers = nn.ModuleList(layer_class(config, width) for _ in range(config.graph_layers))
        self.aggregation = nn.LSTM(width, width, bidirectional=True) if config.layer_aggregation else None
        self.narrow = nn.Linear(config.hidden_size, width) if config.graph_hidden_size else None
        self.widen = nn.Linear(width, config.hidden_size) if config.graph_hidden_size else None

    def forward(
        self, token_states: Tensor, token_mask: Tensor, edges: Tensor
    ) -> tuple[Tensor, tuple[Tensor, ...]]:
        """token_states: (batch, tokens, hidden), padded on the right. edges: (batch, edges, 3)."""
        relations = self._relations(edges, token_mask)
        label_states = self.label_embeddings(relations.labels)
        states = token_states if self.narrow is None else self.narrow(token_states)
        layer_states, attentions = [], []
        for layer in self.layers:
            states, weights = layer(states, relations, label_states)
            layer_states.append(states)
            attentions.append(weights[:, :, : edges.shape[1]])
        if self.aggregation is not None:
            # eq. 8: each node's layers are one sequence.
            _, (last_states, _) = recur(self.aggregation, torch.stack(layer_states).flatten(1, 2))
            states = (last_states[0] + last_states[1]).view(states.shape)
        if self.widen is not None:
            states = token_states + self.widen(states)
        return states, tuple(attentions)

    def _relations(self, edges: Tensor, token_mask: Tensor) -> Relations:
        edges = functional.pad(edges, (0, 0, 0, 1))  # never an empty tensor
        heads, labels, tails = edges.unbind(-1)
        relations = Relations(heads, labels, tails, labels > 0)
        if not self.adjacency_edges:
            return relations
        following = torch.arange(1, token_mask.shape[1], device=edges.device).expand(len(edges), -1)
        adjacent = Relations(following - 1, torch.zeros_like(following), following, token_mask[:, 1:])
        return Relations(*(torch.cat(pair, dim=1) for pair in zip(relations, adjacent, strict=True)))
