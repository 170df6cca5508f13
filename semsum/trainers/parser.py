"""Trains and scores the DM parser."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from transformers import Seq2SeqTrainingArguments, TokenizersBackend, set_seed
from transformers.trainer_pt_utils import LengthGroupedSampler
from transformers.trainer_utils import EvalLoopOutput

from ..tokenization.configuration_dm_parser import DMParserConfig
from ..tokenization.dm_parser import check_length, encode_words, pad_words, predict_graphs
from ..tokenization.graph_formats import read_graphs
from ..tokenization.graphs import Graph
from ..tokenization.modeling_dm_parser import DMParserModel
from .budget import BudgetedTrainer, TimeBudget
from .muon import MuonWithAdamW
from .recipe import Recipe, split_recipe
from .runs import checkpoint_to_resume, train_and_save
from .settings import checked_settings, declared_types
from .shuffling import length_grouped_sampler
from .sources import parse_entries
from .vocabulary import SPECIAL_TOKENS, cut_wordpiece, reduced_embeddings


@dataclass
class Treebank:
    file: str  # SDP 2015 or CoNLL-U
    last_rows: int | None = None  # only so many sentences, from its end

    def read(self) -> list[Graph]:
        if self.last_rows is not None and self.last_rows < 1:
            raise ValueError(f"{self.file}: last_rows must be 1 or more, not {self.last_rows}.")
        graphs = [graph for graph in deque(read_graphs(self.file), maxlen=self.last_rows) if graph.words]
        if not any(graph.edges for graph in graphs):
            raise ValueError(f"{self.file}: no graph with an edge.")
        check_length(max(len(graph.words) for graph in graphs))
        return graphs


@dataclass
class ParserArguments:
    train_data: Any  # a file's name, a mapping of `Treebank`'s fields, or a list of either
    embeddings_from: str  # an uncased BERT-like model, which gives the vocabulary and the first embeddings
    validation_data: str | None = None
    vocab_size: int = 14000
    model_config: dict[str, Any] = field(default_factory=dict)


@dataclass
class ParserTrainingArguments(Seq2SeqTrainingArguments):
    muon: bool = False  # for the hidden matrices, with AdamW for the other weights, in place of `optim`


def labelled_f1(predicted: Iterable[Graph], gold: Iterable[Graph]) -> float:
    """SDP's labelled F1 from 0 to 100, in which a top counts as an edge."""
    correct = total = 0
    for ours, theirs in zip(predicted, gold, strict=True):
        found, wanted = {*ours.edges, *ours.tops}, {*theirs.edges, *theirs.tops}
        correct += len(found & wanted)
        total += len(found) + len(wanted)
    return 200 * correct / max(total, 1)


class ParserTrainer(BudgetedTrainer):
    """Its data sets are lists of graphs."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(data_collator=self.collate, **kwargs)
        self.label_ids = {label: index for index, label in enumerate(self.model.config.edge_labels, start=1)}

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        if self.optimizer is None and self.args.muon:
            model = self.model
            hidden = [model.layers, model.draft, model.roles, model.edge_query, model.edge_key]
            weights = (weight for module in hidden if module for weight in module.parameters())
            matrices = [weight for weight in weights if weight.ndim == 2 and min(weight.shape) > 1]
            self.optimizer: torch.optim.Optimizer | None = MuonWithAdamW(model, matrices, self.args)
        return super().create_optimizer(*args, **kwargs)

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
        return length_grouped_sampler(self, [len(graph.words) for graph in self.train_dataset], sort_all=True)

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
    budget, arguments, training_arguments = split_recipe(
        recipe, TimeBudget, ParserArguments, ParserTrainingArguments
    )
    settings = checked_settings(arguments.model_config, declared_types(DMParserConfig), "model_config")
    resume = checkpoint_to_resume(training_arguments, recipe)
    treebanks = parse_entries(arguments.train_data, "train_data", Treebank)
    graphs = [graph for treebank in treebanks for graph in treebank.read()]
    validation = Treebank(arguments.validation_data).read() if arguments.validation_data else None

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
    budget.attach(trainer)
    return train_and_save(trainer, recipe, resume)
