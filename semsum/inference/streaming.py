"""Feeds a long input to the pipeline a window at a time, in threads or in several processes."""

import queue
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from math import ceil
from typing import Any, TypeVar

Item = TypeVar("Item")
_MAX_THREADS = 4


def full_windows(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    items = iter(items)
    return iter(lambda: list(islice(items, size)), [])


def arrived_windows(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """Waits for one item, and adds only those that have already come, so a pipe is answered at once."""
    arrived: queue.Queue[Any] = queue.Queue(maxsize=size)

    def read() -> None:
        try:
            for item in items:
                arrived.put(item)
            arrived.put(StopIteration())
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        window = [arrived.get()]
        window += [arrived.get() for _ in range(min(size - 1, arrived.qsize()))]
        end = window.pop() if isinstance(window[-1], Exception) else None
        if window:
            yield window
        if isinstance(end, StopIteration):
            return
        if end:
            raise end


def share_out(work: Callable[[list[Item]], list[Any]], items: list[Item]) -> list[Any]:
    """Each process does its part of `items`, and all get every result, in order."""
    from accelerate import PartialState
    from accelerate.utils import gather_object

    state = PartialState()
    results: list[Any] = [None] * len(items)
    parts = gather_object([work(items[state.process_index :: state.num_processes])])
    for rank, part in enumerate(parts):
        results[rank :: state.num_processes] = part
    return results


def thread_count() -> int:
    """As many as torch would use, up to the most that Python's lock lets work."""
    import torch

    return min(torch.get_num_threads(), _MAX_THREADS)


def in_batches(
    work: Callable[[list[Any]], list[Any]], texts: Sequence[Sized], size: int, workers: int
) -> list[Any]:
    """Each text's result. Batches are sorted by length, the longest first, so workers end together."""
    order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
    size = min(size, ceil(len(texts) / workers))
    batches = list(full_windows((texts[index] for index in order), size))
    if workers == 1:
        results = list(map(work, batches))
    else:
        with ThreadPoolExecutor(workers) as pool:
            results = list(pool.map(work, batches))
    found = dict(zip(order, chain.from_iterable(results), strict=True))
    return [found[index] for index in range(len(texts))]
