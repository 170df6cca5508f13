"""A biaffine semantic dependency parser, after Dozat and Manning (2018)."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, initialization
from transformers.utils import ModelOutput

from .configuration_dm_parser import DMParserConfig

_DRAFT_LOSS = 0.5


def _binary_loss(scores: Tensor, gold: Tensor, counted: Tensor) -> Tensor:
    """The mask is a weight, since indexing by it would wait for a GPU."""
    return functional.binary_cross_entropy_with_logits(
        scores.float(), gold.float(), counted.float(), reduction="sum"
    )


@dataclass
class DMParserOutput(ModelOutput):
    """Edge ids are 0 for no edge, else 1 + the index in `config.edge_labels`."""

    loss: Tensor | None = None
    edges: Tensor | None = None  # (batch, head, tail); not in training
    tops: Tensor | None = None  # (batch,); not in training


def rotate_by_position(states: Tensor) -> Tensor:
    """Rotary positions: the product of two words' states then depends on how far apart they are."""
    length, half = states.shape[1], states.shape[2] // 2
    frequencies = 1000 ** -torch.linspace(0, 1, half, device=states.device)
    angles = torch.arange(length, device=states.device)[:, None] * frequencies
    first, second = states.split(half, dim=-1)
    return torch.cat(
        [first * angles.cos() - second * angles.sin(), first * angles.sin() + second * angles.cos()], -1
    )


class EdgeDistance(nn.Embedding):
    """A bias on an edge's score, for each distance from head to tail."""

    def __init__(self, max_distance: int) -> None:
        super().__init__(2 * max_distance + 1, 1)

    def score(self, queries: Tensor, keys: Tensor, distances: Tensor) -> Tensor:  # (batch, head, tail)
        products = rotate_by_position(queries) @ rotate_by_position(keys).transpose(1, 2)
        return products.float() * keys.shape[-1] ** -0.5 + self(distances).squeeze(-1)


class Draft(nn.Module):
    """Guesses the edges, and tells each word about its likely heads and tails, so that edges can compete."""

    def __init__(self, width: int, size: int, max_distance: int) -> None:
        super().__init__()
        self.sizes = [size, size, 2 * size]
        self.roles = nn.Linear(width, sum(self.sizes))
        self.distance = EdgeDistance(max_distance)
        self.output = nn.Linear(4 * size, width)

    def forward(self, states: Tensor, distances: Tensor, pairs: Tensor) -> tuple[Tensor, Tensor]:
        queries, keys, values = self.roles(states).split(self.sizes, dim=-1)
        scores = self.distance.score(queries, keys, distances)
        edges = (scores.sigmoid() * pairs).to(values.dtype)
        return self.output(torch.cat([edges @ values, edges.transpose(1, 2) @ values], dim=-1)), scores


class BiLSTMLayer(nn.Module):
    """Reverses each row's real words itself: packed sequences miss torch's fast CPU kernel."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_size, hidden_size, batch_first=True)
        self.leftward = nn.LSTM(input_size, hidden_size, batch_first=True)

    def forward(self, states: Tensor, reversal: tuple[Tensor, Tensor]) -> Tensor:
        if states.is_cuda:
            # Autocast gives cuDNN float16 even when asked for bfloat16, and unscaled gradients then vanish.
            with torch.autocast("cuda", enabled=False):
                return self._read(states.to(next(self.parameters()).dtype), reversal)
        if states.is_cpu and torch.is_autocast_enabled("cpu"):
            # Torch picks the kernel before autocast casts, and AVX2 lacks that one in bfloat16.
            states = states.to(torch.get_autocast_dtype("cpu"))
        return self._read(states, reversal)

    def _read(self, states: Tensor, reversal: tuple[Tensor, Tensor]) -> Tensor:
        leftward = self.leftward(states[reversal])[0][reversal]
        return torch.cat([self.rightward(states)[0], leftward], dim=-1)


class DMParserModel(PreTrainedModel):
    config_class = DMParserConfig
    main_input_name = "piece_ids"

    def __init__(self, config: DMParserConfig) -> None:
        super().__init__(config)
        width, labels = 2 * config.hidden_size, len(config.edge_labels)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        input_sizes = [2 * config.embedding_size] + [width] * (config.num_hidden_layers - 1)
        self.layers = nn.ModuleList(BiLSTMLayer(size, config.hidden_size) for size in input_sizes)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in input_sizes)
        self.draft = Draft(width, config.draft_size, config.max_distance) if config.draft_size else None
        self.role_sizes = [config.edge_size, config.edge_size, config.label_size, config.label_size]
        self.roles = nn.Linear(width, sum(self.role_sizes))
        # Two affine maps and a product make one biaffine form.
        self.edge_query = nn.Linear(config.edge_size, config.edge_size // 2)
        self.edge_key = nn.Linear(config.edge_size, config.edge_size // 2)
        self.label_biaffine = nn.Linear(config.label_size, labels * (config.label_size + 1))
        self.edge_distance = EdgeDistance(config.max_distance)
        self.label_distance = nn.Embedding(2 * config.max_distance + 1, labels)
        self.top = nn.Linear(width, 1)
        self.valency = nn.Linear(width, 2 * labels) if config.valency_loss else None  # only for training
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, EdgeDistance):
            # Most pairs have no edge, and distant ones fewer still.
            limit = self.config.max_distance
            distances = torch.arange(-limit, limit + 1).abs().clamp_min(1)[:, None]
            initialization.copy_(module.weight, -1.5 - 1.5 * distances.log())
        elif isinstance(module, nn.LSTM | nn.Linear):
            module.reset_parameters()
            if module is self.valency:
                initialization.constant_(module.bias, -4.0)  # a word has few of the labels
        else:
            super()._init_weights(module)

    def forward(
        self,
        piece_ids: Tensor,
        word_mask: Tensor,
        labels: Tensor | None = None,
        top_labels: Tensor | None = None,
    ) -> DMParserOutput:
        """
        piece_ids: (batch, words, 2), each word's first and last piece, padded on the right.
        labels: (batch, head, tail) edge ids. top_labels: (batch, words), true for a top.
        """
        word_mask = word_mask.bool()
        positions = torch.arange(word_mask.shape[1], device=word_mask.device)
        limit = self.config.max_distance
        distances = (positions - positions[:, None]).clamp(-limit, limit) + limit  # (head, tail)
        pairs = word_mask[:, :, None] & word_mask[:, None] & (distances != limit)
        by_layer, draft_scores = self._encode(piece_ids, word_mask, distances, pairs)
        states = self._drop_features(by_layer[-1])
        roles = self._drop_features(functional.leaky_relu(self.roles(states), 0.1))
        edge_heads, edge_tails, label_heads, label_tails = roles.split(self.role_sizes, dim=-1)
        label_tails = functional.pad(label_tails, (0, 1), value=1.0)  # the tail's constant term
        edge_scores = self.edge_distance.score(
            self.edge_query(edge_heads), self.edge_key(edge_tails), distances
        )
        top_scores = self.top(states).squeeze(-1).float()

        def label_scores(row: Tensor, head: Tensor, tail: Tensor) -> Tensor:  # (edges, labels)
            form_shape = (len(self.config.edge_labels), self.config.label_size + 1)
            forms = self.label_biaffine(label_heads[row, head]).unflatten(-1, form_shape)
            scores = (forms * label_tails[row, tail, None]).sum(-1).float()
            return scores + self.label_distance(distances[head, tail])

        loss = edges = tops = None
        if labels is not None and top_labels is not None:
            gold = labels > 0
            places = gold.nonzero(as_tuple=True)
            loss = (
                _binary_loss(edge_scores, gold, pairs)
                + _binary_loss(top_scores, top_labels, word_mask)
                + functional.cross_entropy(label_scores(*places), labels[places] - 1, reduction="sum")
                + self._valency_loss(by_layer[len(by_layer) // 2], labels, word_mask)
            )
            if draft_scores is not None:
                loss = loss + _DRAFT_LOSS * _binary_loss(draft_scores, gold, pairs)
            # By sentence, so that a word weighs the same in short and long batches.
            loss = loss / len(word_mask)
        if not self.training:
            found = (edge_scores > 0) & pairs
            edges = torch.zeros_like(found, dtype=torch.long)
            edges[found] = label_scores(*found.nonzero(as_tuple=True)).argmax(-1) + 1
            tops = top_scores.masked_fill(~word_mask, -torch.inf).argmax(-1)
        return DMParserOutput(loss=loss, edges=edges, tops=tops)

    def _encode(
        self, piece_ids: Tensor, word_mask: Tensor, distances: Tensor, pairs: Tensor
    ) -> tuple[list[Tensor], Tensor | None]:
        """Each layer's states, and the draft's edge scores."""
        if self.training:
            dropped = torch.rand(word_mask.shape, device=word_mask.device) < self.config.word_dropout
            piece_ids = piece_ids.masked_fill(dropped[..., None], self.config.unk_token_id)
        rows, positions = (torch.arange(size, device=word_mask.device) for size in word_mask.shape)
        mirrored = torch.where(word_mask, word_mask.sum(1, keepdim=True) - 1 - positions, positions)
        states = self.embeddings(piece_ids).flatten(2)
        by_layer: list[Tensor] = []
        draft_scores = None
        for layer, norm in zip(self.layers, self.norms, strict=True):
            inputs = self._drop_features(states)
            if self.draft is not None and layer is self.layers[-1]:
                messages, draft_scores = self.draft(inputs, distances, pairs)
                inputs, states = inputs + messages, states + messages
            output = norm(layer(inputs, (rows[:, None], mirrored)))
            states = output + states if by_layer else output
            by_layer.append(states)
        return by_layer, draft_scores

    def _valency_loss(self, states: Tensor, labels: Tensor, word_mask: Tensor) -> Tensor | float:
        if self.valency is None:
            return 0.0
        none = labels.new_zeros(*word_mask.shape, len(self.config.edge_labels) + 1, dtype=torch.float)
        sides = [none.scatter(2, side, 1.0)[..., 1:] for side in (labels, labels.transpose(1, 2))]
        loss = _binary_loss(self.valency(states), torch.cat(sides, dim=-1), word_mask[..., None])
        return self.config.valency_loss * loss

    def _drop_features(self, states: Tensor) -> Tensor:
        """One mask for all of a sentence's words, which is also far cheaper to draw."""
        return states * functional.dropout(torch.ones_like(states[:, :1]), self.config.dropout, self.training)
