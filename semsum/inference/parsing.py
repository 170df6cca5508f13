"""The DM parser in int8."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from ..tokenization.dm_parser import DMParser, check_length, piece_pairs
from ..tokenization.graphs import Edge, Graph
from ..tokenization.modeling_dm_parser import DMParserModel
from .exporting import Exported
from .int8 import int8_twin
from .streaming import in_batches

_BATCH_SIZE = 64


class Int8Parser(DMParser):
    """Parses each sentence alone, so that its int8 scales are its own."""

    def __init__(self, parser: DMParser, threads: int = 1) -> None:
        self.files, self.config, self.threads = parser.files, parser.config, threads
        self.vocabulary = parser.vocabulary
        self._graph = Exported(int8_twin(parser.load_model()), _parse, self.files["config.json"], [1])

    def parse_words(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        check_length(max(map(len, sentences), default=0))
        return in_batches(self._parse_batch, sentences, _BATCH_SIZE, self.threads)

    def _parse_batch(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        graphs = [Graph(list(sentence), []) for sentence in sentences]
        for graph, pieces in zip(graphs, piece_pairs(self.vocabulary, sentences), strict=True):
            if pieces:
                [labels], tops = self._graph(np.array([pieces], np.int64))
                heads, tails = labels.nonzero()
                found = zip(heads.tolist(), labels[heads, tails].tolist(), tails.tolist(), strict=True)
                names = self.config.edge_labels
                graph.edges = sorted(Edge(head, names[label - 1], tail) for head, label, tail in found)
                graph.tops = tops.tolist()
        return graphs


def _parse(model: DMParserModel, piece_ids: Tensor) -> tuple[Tensor, Tensor]:
    output = model(piece_ids, piece_ids[:, :, 0] >= 0)
    return output.edges, output.tops
