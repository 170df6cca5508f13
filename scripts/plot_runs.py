"""Plots finished training runs: validation loss and ROUGE, the critic's accuracy, reward and entropy."""

import argparse
from pathlib import Path

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path, help="output folders, or checkpoints inside them")
    parser.add_argument("--output", default="runs.png")
    arguments = parser.parse_args()
    try:
        from semsum.trainers.plotting import plot_runs, read_histories

        plot_runs(read_histories(arguments.runs), arguments.output)
    except ModuleNotFoundError as error:
        raise SystemExit(f'{error}. Install it with: pip install "semsum[plot]"') from None
    except FileNotFoundError as error:
        raise SystemExit(f"{error.filename}: {error.strerror}.") from None
