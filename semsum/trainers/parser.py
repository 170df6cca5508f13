"""Trains and scores the DM parser."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import Seq2SeqTrainingArguments, TokenizersBackend, Trainer, set_seed
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import EvalLoopOutput

from ..tokenization.configuration_dm_parser import DMParserConfig
from ..tokenization.dm_parser import check_length, encode_words, pad_words, predict_graphs
from ..tokenization.graph_formats import read_graphs
from ..tokenization.graphs import Graph
from ..tokenization.modeling_dm_parser import DMParserModel
from .recipe import Recipe, split_recipe
from .runs import checkpoint_to_resume, train_and_save
from .settings import checked_settings, declared_types
from .shuffling import length_grouped_sampler
from .vocabulary import SPECIAL_TOKENS, cut_wordpiece, reduced_embeddings


@dataclass
class ParserArguments:
    train_data: str  # SDP 2015 or CoNLL-U
    embeddings_from: str  # an uncased BERT-like model, which gives the vocabulary and the first embeddings
    validation_data: str | None = None
    vocab_size: int = 14000
    model_config: dict[str, Any] = field(default_factory=dict)


def labelled_f1(predicted: Iterable[Graph], gold: Iterable[Graph]) -> float:
    """SDP's labelled F1 from 0 to 100, in which a top counts as an edge."""
    correct = total = 0
    for ours, theirs in zip(predicted, gold, strict=True):
        found, wanted = {*ours.edges, *ours.tops}, {*theirs.edges, *theirs.tops}
        correct += len(found & wanted)
        total += len(found) + len(wanted)
    return 200 * correct / max(total, 1)


class ParserTrainer(Trainer):
    """Its data sets are lists of graphs."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(data_collator=self.collate, **kwargs)
        self.label_ids = {label: index for index, label in enumerate(self.model.config.edge_labels, start=1)}

    def collate(self, graphs: Sequence[Graph]) -> dict[str, Tensor]:
        batch = pad_words(encode_words(self.processing_class.backend_tokenizer, [g.words for g in graphs]))
        rows, length = batch["word_mask"].shape
        labels = torch.zeros(rows, length, length, dtype=torch.long).numpy()  # quicker to fill singly
        top_labels = torch.zeros(rows, length, dtype=torch.bool)
        for row, graph in enumerate(graphs):
            top_labels[row, graph.tops] = True
            for head, label, tail in graph.edges:
                labels[row, head, tail] = self.label_ids.get(label, 0)
        return batch | {"labels": torch.from_numpy(labels), "top_labels": top_labels}

    def _get_train_sampler(self, train_dataset: Any = None) -> LengthGroupedSampler:
        return length_grouped_sampler(self, [len(graph.words) for graph in self.train_dataset])

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        return None

    def evaluation_loop(self, dataloader: Any, *args: Any, **kwargs: Any) -> EvalLoopOutput:
        output = super().evaluation_loop(dataloader, *args, **kwargs)
        gold = dataloader.dataset
        predicted = predict_graphs(
            self.model, self.processing_class.backend_tokenizer, [g.words for g in gold]
        )
        output.metrics[f"{kwargs['metric_key_prefix']}_f1"] = labelled_f1(predicted, gold)
        return output


def train_parser(recipe: Recipe) -> dict[str, Any]:
    arguments, training_arguments = split_recipe(recipe, ParserArguments, Seq2SeqTrainingArguments)
    settings = checked_settings(arguments.model_config, declared_types(DMParserConfig), "model_config")
    resume = checkpoint_to_resume(training_arguments, recipe)
    graphs = _read_sentences(arguments.train_data)
    validation = _read_sentences(arguments.validation_data) if arguments.validation_data else None

    texts = (" ".join(graph.words) for graph in graphs)
    # Blind to case and digits, the parser reads Gigaword's text as well as any other.
    vocabulary = cut_wordpiece(arguments.embeddings_from, texts, arguments.vocab_size, mask_digits=True)
    settings |= {
        "edge_labels": sorted({edge.label for graph in graphs for edge in graph.edges}),
        "vocab_size": vocabulary.get_vocab_size(),
        "unk_token_id": vocabulary.token_to_id(SPECIAL_TOKENS["unk_token"]),
    }
    config = DMParserConfig(**settings)
    set_seed(training_arguments.seed)
    model = DMParserModel(config)
    model.embeddings.weight.data = reduced_embeddings(
        vocabulary, arguments.embeddings_from, config.embedding_size
    )

    trainer = ParserTrainer(
        model=model,
        args=training_arguments,
        train_dataset=graphs,
        eval_dataset=validation,
        processing_class=TokenizersBackend(tokenizer_object=vocabulary, **SPECIAL_TOKENS),
    )
    return train_and_save(trainer, recipe, resume)


def _read_sentences(path: str) -> list[Graph]:
    graphs = [graph for graph in read_graphs(path) if graph.words]
    if not any(graph.edges for graph in graphs):
        raise ValueError(f"{path}: no graph with an edge.")
    check_length(max(len(graph.words) for graph in graphs))
    return graphs
