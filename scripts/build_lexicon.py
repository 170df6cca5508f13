"""Builds the list that tells names from ordinary words, and says how each name is capitalised.

A dictionary supplies the words. Where it has both "apple" and "Apple", or neither, news decides.
"""

import argparse
import re
from collections import Counter, defaultdict
from pathlib import Path

from semsum.data import atomic_output, read_examples, read_lines

LEXICON = Path(__file__).parents[1] / "semsum" / "inference" / "lexicon.txt"
# Only after a word and a space does a capital letter mark a name.
MID_SENTENCE_WORD = re.compile(r"(?<=[\w,] )[A-Za-z]+(?![\w.]*\w)")
MIN_COUNT = 5
NAME_SHARE = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dictionaries", nargs="+", required=True, help="SCOWL lists, one word a line")
    parser.add_argument("--news", nargs="+", required=True, help="cased training files")
    arguments = parser.parse_args()

    dictionary = {
        word
        for path in arguments.dictionaries
        for word in read_lines(path)
        if word.isascii() and word.isalpha()
    }
    capitalised = {word.lower() for word in dictionary if not word.islower()}
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for path in arguments.news:
        for example in read_examples(path):
            for word in MID_SENTENCE_WORD.findall(f"{example['document']}\n{example['summary']}"):
                spellings[word.lower()][word] += 1

    lexicon = {word: word for word in dictionary if word.islower()}
    for word, counts in spellings.items():
        if counts.total() < MIN_COUNT:
            continue
        if counts[word] <= (1 - NAME_SHARE) * counts.total():
            if word not in dictionary or word in capitalised:
                lexicon[word] = counts.most_common(1)[0][0]
        elif counts[word] >= MIN_COUNT and word not in capitalised:
            lexicon[word] = word
    with atomic_output(LEXICON) as file:
        file.writelines(f"{lexicon[word]}\n" for word in sorted(lexicon))


if __name__ == "__main__":
    main()
