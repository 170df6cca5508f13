"""Every row's recall, precision and F1 equal the Perl script's, to the five places that it prints."""

import os
import random
import runpy
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from semsum import evaluation
from semsum.data import read_examples, read_lines
from semsum.evaluation import PROTOCOLS, Rouge, from_baseline
from semsum.evaluation.metric import as_list
from semsum.evaluation.stemmer import stem
from semsum.evaluation.words import ascii_words, characters

AWKWARD = """a a a b b the The went go going geese goose better good best well running runs agreement
agreements relational U.S. don't well-known - -- $5 1,250 7.5% #.# <unk> ... ! São café naïve Zoë
İstanbul \u212a 北京 🙂 x_y yy ying"""
GAPS = [" "] * 12 + ["  ", "\t", "\u00a0", "-", "", "\r", "\u2028", "\x0b"]
OPTIONS = {"gigaword": "-m -n 2 -w 1.2", "duc2004": "-m -b 75 -n 2 -w 1.2"}

perl_runner = runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "perl_rouge.py"))


@pytest.fixture
def perl_install():
    """The folder that `.ci/install-perl-rouge` filled."""
    if not os.environ.get("SEMSUM_PERL_ROUGE"):
        pytest.skip("SEMSUM_PERL_ROUGE is not set")
    return Path(os.environ["SEMSUM_PERL_ROUGE"])


@pytest.fixture
def perl_rouge(perl_install, tmp_path):
    def run(predictions, references, options):
        # Its resampling is slow, and changes no row.
        command = perl_runner["prepare"](perl_install, tmp_path, predictions, references, f"{options} -r 2")
        return perl_runner["run"](command, tmp_path)

    return run


def assert_parity(perl_rouge, rouge, options, predictions, references):
    expected = perl_rouge(predictions, references, options)
    for prediction, texts, row in zip(predictions, references, expected, strict=True):
        assert rouge.pair(prediction, texts) == row, (prediction, texts)


def awkward_text(generator, breaks):
    words = AWKWARD.split()[: generator.choice([5, 12, 100])]
    pieces = (
        generator.choice(words) + generator.choice(GAPS + breaks) for _ in range(generator.randrange(25))
    )
    return generator.choice(["", "", " ", *breaks]) + "".join(pieces)


@pytest.mark.parametrize("breaks", [[], ["\n", "\n", "\n\n", "\n \n"]], ids=["one line", "many lines"])
@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ("-m -w 1.2", {}),
        ("-w 2", {"stem": False, "weight": 2}),
        ("-m -w 1.2 -b 30", {"max_bytes": 30}),
        ("-m -w 1.2 -l 7", {"max_words": 7}),
    ],
)
def test_awkward_text(perl_rouge, options, settings, breaks):
    generator = random.Random(options)
    predictions = [awkward_text(generator, breaks) for _ in range(250)]
    # The script divides by zero on a reference without words, so each starts with one.
    references = [
        [f"b {awkward_text(generator, breaks)}" for _ in range(generator.randint(1, 3))] for _ in predictions
    ]
    assert_parity(perl_rouge, Rouge("ascii", **settings), f"-n 2 {options}", predictions, references)


def test_characters_score_as_the_script_scores_their_ids(perl_rouge):
    generator = random.Random(0)
    texts = ["桥" + "".join(generator.choices("市长河桥今天开放了，。Ab1 ", k=15)) for _ in range(200)]
    ids = [" ".join(str(ord(char)) for char in characters(text)) for text in texts]
    expected = perl_rouge(ids[:100], [[text] for text in ids[100:]], "-n 2 -w 1.2")
    assert list(map(PROTOCOLS["lcsts"].rouge.pair, texts[:100], texts[100:])) == expected


def assert_same_stems(words, perl_install, work):
    """With -v the script prints a text's n-grams and their counts, as `stem|2|other|1`."""
    command = perl_runner["prepare"](perl_install, work, [" ".join(words)], [["x"]], "-m -n 1 -x -v -r 2")
    lines = subprocess.run(command, cwd=work, capture_output=True, check=True, text=True).stdout.splitlines()
    fields = next(line for line in lines if "_cn_" in line).split("|")
    expected = dict(zip(fields[::2], map(int, fields[1::2]), strict=True))
    assert {**Counter(map(stem, words)), "_cn_": len(words)} == expected


def test_stems_of_irregular_and_invented_words(perl_install, tmp_path):
    generator = random.Random(0)
    endings = """s ies sses eed ed ing y e ll at bl iz ational tional enci izer bli alli eli ousli
    ization ator iveness biliti logi icate ative ical ful ness al ance er ic ible ant ement ment ent
    sion tion ou iti ive"""
    words = (Path(evaluation.__file__).parent / "wordnet" / "irregular_forms.txt").read_text().split()
    for _ in range(20_000):
        root = generator.choices("aeoyybtlswx1", k=generator.randrange(7))
        words.append("".join(root + generator.choices(endings.split(), k=generator.randint(1, 3))))
    assert_same_stems(ascii_words(" ".join(words)), perl_install, tmp_path)


def test_stems_of_the_corpora(perl_install, tmp_path, corpora):
    rows = [row for path in sorted(corpora.glob("*/test*.jsonl.gz")) for row in read_examples(path)]
    assert_same_stems(
        sorted({word for row in rows for word in ascii_words(row["document"])}), perl_install, tmp_path
    )


@pytest.mark.parametrize(
    ("protocol", "data", "system"),
    [
        ("gigaword", "gigaword/test", "gigaword.contextual-match.txt"),
        ("gigaword", "gigaword/test", "lead-8"),
        ("gigaword", "gigaword/test-cased", "gigaword-cased.controlcopying-beam.txt"),
        ("gigaword", "gigaword/test-cased", "gigaword-cased.controlcopying-sbwr.txt"),
        ("duc2004", "duc2004/test", "duc2004.seq3.txt"),
        ("duc2004", "duc2004/test", "duc2004.naus.txt"),
        ("duc2004", "duc2004/test", "prefix-75"),
        ("duc2004", "duc2004/test", "lead-8"),
    ],
)
def test_published_systems_and_baselines(perl_rouge, corpora, protocol, data, system):
    examples = list(read_examples(corpora / f"{data}.jsonl.gz"))
    if system.endswith(".txt"):
        predictions = list(read_lines(corpora / "system-outputs" / system))
    else:
        predictions = from_baseline(system, [row["document"] for row in examples]).predictions
    references = [as_list(row["summary"]) for row in examples]
    assert_parity(perl_rouge, PROTOCOLS[protocol].rouge, OPTIONS[protocol], predictions, references)
