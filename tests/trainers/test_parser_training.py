from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from semsum.tokenization.configuration_dm_parser import DMParserConfig
from semsum.tokenization.dm_parser import pad_words
from semsum.tokenization.graph_formats import format_sdp
from semsum.tokenization.graphs import Graph
from semsum.tokenization.modeling_dm_parser import DMParserModel
from semsum.trainers.parser import Treebank
from semsum.trainers.shuffling import length_grouped_sampler


def test_a_treebank_can_give_its_last_sentences(tmp_path):
    graphs = [Graph([word, "rose"], [(1, "ARG1", 0)]) for word in ("Oil", "Gold", "Tin")]
    (tmp_path / "a.sdp").write_text("".join(format_sdp(graph, 1) for graph in graphs))
    assert Treebank(str(tmp_path / "a.sdp"), last_rows=2).read() == graphs[1:]
    assert Treebank(str(tmp_path / "a.sdp"), last_rows=9).read() == graphs
    with pytest.raises(ValueError, match="last_rows must be 1 or more"):
        Treebank(str(tmp_path / "a.sdp"), last_rows=0).read()


def test_sorted_batches_hold_every_row_once_in_a_random_order():
    torch.manual_seed(0)
    lengths = [1] + [2, 3, 4, 5, 6, 7] * 4
    trainer = Mock(args=SimpleNamespace(train_batch_size=4, gradient_accumulation_steps=1))
    rows = list(length_grouped_sampler(trainer, lengths, sort_all=True))
    assert sorted(rows) == list(range(25))
    batches = [{lengths[row] for row in rows[start : start + 4]} for start in range(0, 25, 4)]
    order = [length for batch in batches for length in batch]
    assert len(order) == 7
    assert order != sorted(order, reverse=True)


def test_padding_adds_nothing_to_the_loss():
    torch.manual_seed(0)
    sizes = dict.fromkeys(["vocab_size", "embedding_size", "hidden_size", "edge_size", "draft_size"], 8)
    model = DMParserModel(DMParserConfig(["a", "b"], **sizes, valency_loss=0.5)).eval()
    pieces = [torch.randint(8, (length, 2)) for length in (3, 7)]
    labels = torch.zeros(2, 7, 7, dtype=torch.long)
    labels[:, 1, 0], labels[:, 1, 2], labels[1, 6, 4] = 1, 2, 1
    tops = labels.any(2)

    def alone(row, length):
        gold = {"labels": labels[[row], :length, :length], "top_labels": tops[[row], :length]}
        return model(**pad_words([pieces[row]]), **gold).loss

    together = model(**pad_words(pieces), labels=labels, top_labels=tops).loss
    torch.testing.assert_close(together, (alone(0, 3) + alone(1, 7)) / 2)


def test_mixed_precision_gives_nearly_the_full_loss():
    torch.manual_seed(0)
    sizes = dict.fromkeys(["vocab_size", "embedding_size", "hidden_size", "edge_size", "draft_size"], 8)
    model = DMParserModel(DMParserConfig(["a", "b"], **sizes)).eval()
    labels = torch.tensor([[[0, 0, 0], [1, 0, 2], [0, 0, 0]]])
    batch = pad_words([torch.randint(8, (3, 2))]) | {"labels": labels, "top_labels": labels.any(2)}
    with torch.autocast("cpu", torch.bfloat16):
        mixed = model(**batch).loss
    assert mixed.item() == pytest.approx(model(**batch).loss.item(), rel=0.05)
