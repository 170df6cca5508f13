"""Run by `accelerate launch` in the tests: trains a recipe, and saves each rank's final weights."""

import sys

from safetensors.torch import save_file
from torch import nn

from semsum import ActorCriticTrainer, ActorCriticTrainingArguments
from semsum.trainers.models import ModelArguments
from semsum.trainers.recipe import load_recipe, split_recipe
from semsum.trainers.summarizer import DataArguments, trainer_inputs

if __name__ == "__main__":
    recipe = load_recipe(sys.argv[1], sys.argv[2:])
    model, data, arguments = split_recipe(recipe, ModelArguments, DataArguments, ActorCriticTrainingArguments)
    trainer = ActorCriticTrainer(**trainer_inputs(model, data, arguments))
    trainer.train()
    save_file(
        nn.ModuleDict({"actor": trainer.model, "critic": trainer.critic}).state_dict(),
        f"{arguments.output_dir}/rank-{arguments.process_index}-of-{arguments.world_size}.safetensors",
    )
