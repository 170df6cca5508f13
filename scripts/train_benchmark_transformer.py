"""Trains the plain Transformer that `benchmark.py` races. It starts from the default, to save hours."""

from pathlib import Path

from transformers import AutoModel, AutoTokenizer

from semsum import DEFAULT_MODEL, SemSumConfig, SemSumForConditionalGeneration, SemSumTokenizer
from semsum.cli.main import main as run_command

RECIPE = Path(__file__).parents[1] / "recipes" / "benchmark-transformer.yaml"
START = "runs/benchmark-transformer-start"


def main() -> int:
    default = AutoModel.from_pretrained(DEFAULT_MODEL)
    backbone = default.config.backbone_config.to_dict() | {"dropout": 0.0}
    model = SemSumForConditionalGeneration(SemSumConfig(backbone, graph_encoder="none", use_copy=False))
    model.backbone.load_state_dict(default.backbone.state_dict())
    model.config.research_only, model.generation_config = (
        default.config.research_only,
        default.generation_config,
    )
    model.save_pretrained(START)
    SemSumTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(DEFAULT_MODEL)).save_pretrained(START)
    return run_command(["train", str(RECIPE)])


if __name__ == "__main__":
    raise SystemExit(main())
