"""Times `semsum summarize` on a file and on one ten times as long, and compares their peak memory.

Without --model, a tiny random SemSUM with the default's tokenizer stands in. It has no graph, writes
four tokens greedily and is not guarded, so reading, batching, spelling and writing are what is timed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SUBJECTS = (
    "The council",
    "Quillfeather Robotics",
    "A court in São Paulo",
    "The ferry company",
    "Dr. O'Dwyer",
)
EVENTS = ("will cut {:,} jobs", "approved {:,} new homes", "paid ${:,} in fines", "counted {:,} visitors")
ENDINGS = ("on Monday.", "after a long dispute, officials said.", "this year, according to a new report.")


def write_sentences(path: Path, count: int) -> None:
    """Nearly all differ, so that no cache can help."""
    choose = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(count):
            event = choose.choice(EVENTS).format(choose.randrange(10**6))
            print(choose.choice(SUBJECTS), event, choose.choice(ENDINGS), file=file)


def save_stand_in(folder: str) -> None:
    import torch
    from transformers import AutoTokenizer, BartConfig

    import semsum

    torch.manual_seed(0)
    tokenizer = semsum.SemSumTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL))
    ids = {
        "pad_token_id": tokenizer.pad_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "decoder_start_token_id": tokenizer.bos_token_id,
    }
    sizes = {"layers": 1, "attention_heads": 1, "ffn_dim": 8}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    backbone = BartConfig(vocab_size=len(tokenizer), d_model=8, forced_eos_token_id=None, **both, **ids)
    model = semsum.SemSumForConditionalGeneration(
        semsum.SemSumConfig(backbone_config=backbone, graph_encoder="none")
    )
    model.generation_config.update(max_new_tokens=4, **ids)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def measure(*arguments: str, output: int | None = None) -> tuple[float, float]:
    """A command's seconds, and its peak resident megabytes."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *arguments], stdout=output).pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a real model, with its guards")
    parser.add_argument("--lines", type=int, default=10_000, help="in the shorter file")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        flags = ["--model", arguments.model] if arguments.model else ["--model", folder, "--no-guards"]
        if not arguments.model:
            # In a process of its own: a child's peak memory would otherwise start at this one's.
            measure("-c", f"import runpy; runpy.run_path({__file__!r})['save_stand_in']({folder!r})")
        results = []
        print("| Lines | Seconds | Peak memory, MB |\n|--:|--:|--:|")
        for count in (1, arguments.lines, 10 * arguments.lines):
            write_sentences(Path(folder, "in.txt"), count)
            results.append(
                measure("-m", "semsum", "summarize", f"{folder}/in.txt", "-o", f"{folder}/out.txt", *flags)
            )
            print(f"| {count:,} | {results[-1][0]:.1f} | {results[-1][1]:.0f} |", flush=True)
    (start_up, _), (short, short_memory), (long, long_memory) = results
    print(
        f"\nTime: {long / short:.2f} times ({(long - start_up) / (short - start_up):.2f} without start-up). "
        f"Memory: {long_memory / short_memory - 1:+.1%}."
    )


if __name__ == "__main__":
    main()
