"""The weighted longest common subsequence behind ROUGE-L and ROUGE-W (Lin 2004, section 3)."""

from collections.abc import Sequence


def matched_positions(
    reference: Sequence[str], prediction: Sequence[str], weights: Sequence[float]
) -> list[list[int]]:
    """For each weight, the reference positions on the best common subsequence, in order.

    A run of k matches is worth k ** weight, so a weight of 1 gives the longest subsequence.
    """
    shared = set(reference).intersection(prediction)
    in_reference = list(filter(shared.__contains__, reference))
    if len(in_reference) == len(shared) and in_reference == list(filter(shared.__contains__, prediction)):
        # Most headlines have their shared words once each and in the same order: all of them match.
        return [list(map(reference.index, in_reference))] * len(weights)

    kept = _without_long_gaps(reference, shared)
    rows = [reference[position] for position in kept]
    columns = [prediction[position] for position in _without_long_gaps(prediction, shared)]
    return [[kept[row] for row in _align(rows, columns, weight)] for weight in weights]


def _without_long_gaps(words: Sequence[str], shared: set[str]) -> list[int]:
    """Positions of shared words and of the word after each: one unshared word ends a run as ten do."""
    return [i for i, word in enumerate(words) if word in shared or (i and words[i - 1] in shared)]


def _align(rows: list[str], columns: list[str], weight: float) -> list[int]:
    table = [[0.0] * (len(columns) + 1)]
    runs_above: dict[int, int] = {}
    for word in rows:
        above, line, runs, best = table[-1], [0.0], {}, 0.0
        for j, other in enumerate(columns, 1):
            if word == other:
                run = runs_above.get(j - 1, 0)
                runs[j] = run + 1
                # The order of this sum decides ties, so it is the Perl script's.
                best = above[j - 1] + (run + 1) ** weight - run**weight
            elif above[j] > best:
                best = above[j]
            line.append(best)
        table.append(line)
        runs_above = runs

    matched = []
    i, j = len(rows), len(columns)
    while i and j:
        if rows[i - 1] == columns[j - 1]:
            i, j = i - 1, j - 1
            matched.append(i)
        elif table[i - 1][j] >= table[i][j - 1]:
            i -= 1
        else:
            j -= 1
    return matched[::-1]
