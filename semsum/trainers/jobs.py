"""Runs several recipes, side by side where the machine has room, and skips those that are done."""

import json
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any

import torch

from .recipe import Recipe
from .runs import changed_keys
from .tasks import train

Job = Callable[[], None]  # a top-level function or its `partial`, so that it can be sent to a process
LOG_FILE = "train.log"


def usual_workers() -> int:
    """A small model leaves a GPU mostly idle, and two processes use two cores better than two threads."""
    return min(torch.get_num_threads(), 2 * max(torch.cuda.device_count(), 1))


def count_workers(asked: int | None, jobs: int) -> int:
    if asked is not None and asked < 1:
        raise ValueError(f"workers must be 1 or more, not {asked}.")
    return max(min(asked or usual_workers(), jobs), 1)


def is_finished(recipe: Recipe) -> bool:
    """A finished run with other settings is refused, so that it cannot pass for this one."""
    folder = Path(recipe["output_dir"])
    if not (folder / "trainer_state.json").exists():
        return False
    if changed := changed_keys(folder, {key: value for key, value in recipe.items() if key != "task"}):
        raise ValueError(
            f"{folder} holds a finished run with other settings ({', '.join(changed)}). "
            "Choose another --output_dir."
        )
    return True


def train_with_log(recipe: Recipe) -> None:
    """Progress goes to a file in the run's folder, since several runs may share the terminal."""
    log = Path(recipe["output_dir"], LOG_FILE)
    log.parent.mkdir(parents=True, exist_ok=True)
    sys.stderr.write(f"Training: {log}\n")  # in one piece
    with log.open("a", buffering=1, encoding="utf-8") as file, redirect_stderr(file):
        metrics = train(recipe)
        print(json.dumps(metrics), file=file)


def run_jobs(jobs: Sequence[Job], workers: int) -> None:
    """The workers share the threads and the GPUs. If one fails, the others still finish their jobs."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else list(map(str, range(torch.cuda.device_count())))
    if workers == 1 and len(gpus) < 2:
        for job in jobs:
            job()
        return
    threads = max(torch.get_num_threads() // workers, 1)
    context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
    processes = [
        context.Process(
            target=_work, args=(jobs[index::workers], threads, gpus[index % len(gpus)] if gpus else None)
        )
        for index in range(workers)
    ]
    earlier_handler = signal.signal(signal.SIGTERM, _exit)
    try:
        for process in processes:
            process.start()
        for process in processes:
            process.join()
    finally:
        signal.signal(signal.SIGTERM, earlier_handler)
        for process in processes:
            if process.is_alive():
                process.terminate()
    if failed := sum(process.exitcode != 0 for process in processes):
        raise ValueError(f"{failed} of {workers} workers failed. Mend the cause, and run the command again.")


def _work(jobs: Sequence[Job], threads: int, gpu: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its workers
    torch.set_num_threads(threads)
    if gpu is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
    try:
        for job in jobs:
            job()
    except (OSError, ValueError) as error:
        sys.exit(str(error))


def _exit(number: int, _: Any) -> None:
    sys.exit(128 + number)
