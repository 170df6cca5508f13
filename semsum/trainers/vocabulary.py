"""Builds vocabularies from a corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import torch
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from torch import Tensor
from transformers import AutoModel, AutoTokenizer

from ..tokenization.words import BRACKET_ESCAPES, UNKNOWN_WORD

SPECIAL_TOKENS = {"pad_token": "[PAD]", "unk_token": "[UNK]", "bos_token": "[CLS]", "eos_token": "[SEP]"}

_CONTINUES = "@@"  # BERT's "##" would be mistaken for Gigaword's masked digits
_INNER_MARKS = "-.,'/&:"
_CURRENCY_SIGNS = "$£€¥"
_LETTER = r"[\p{L}\p{N}#]"


def cut_wordpiece(pretrained: str, texts: Iterable[str], size: int, mask_digits: bool = False) -> Tokenizer:
    """
    The `size` pieces of an uncased BERT vocabulary that `texts` use most.

    Raw and tokenized text give the same pieces. A mark inside a word (1,250, o'dwyer) gets a piece of its
    own kind, so that decoding can put the word together again.
    """
    pieces = _pretrained_pieces(pretrained)
    masks = ["#" * length for length in range(2, 7)]
    everything = _wordpiece([*pieces, *masks], mask_digits)
    counts = _count_tokens(everything, texts)
    # Any Latin word or price can still be spelled. Ties keep BERT's order, which is by frequency.
    alphabet = [piece for piece in pieces if len(piece.removeprefix(_CONTINUES)) == 1 and piece.isascii()]
    alphabet += [sign for sign in _CURRENCY_SIGNS if sign in pieces]
    words = [piece for piece in pieces if piece.isascii() and not piece.startswith("[")]
    ranked = [*alphabet, *(piece for piece, _ in counts.most_common()), *words]
    return _wordpiece(ranked, mask_digits, size)


def count_words(texts: Iterable[str], size: int) -> Tokenizer:
    """The `size` commonest lower-cased words, as spaces divide them: the papers' vocabulary."""

    def build(words: Sequence[str]) -> Tokenizer:
        tokenizer = Tokenizer(models.WordLevel(_numbered(words, size), SPECIAL_TOKENS["unk_token"]))
        tokenizer.normalizer = normalizers.Lowercase()
        tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
        return _with_special_tokens(tokenizer)

    counts = Counter(word for text in texts for word in text.lower().split())
    del counts[UNKNOWN_WORD]
    return build([word for word, _ in counts.most_common(size)])


def count_characters(texts: Iterable[str], size: int) -> Tokenizer:
    """The `size` commonest characters, the space among them: for Chinese, which AC-ABS reads that way."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(text)
    del counts[UNKNOWN_WORD]
    characters = [character for character, _ in counts.most_common(size)]
    tokenizer = Tokenizer(models.WordLevel(_numbered(characters, size), SPECIAL_TOKENS["unk_token"]))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"[\s\S]"), behavior="isolated")
    tokenizer.decoder = decoders.Fuse()
    return _with_special_tokens(tokenizer)


def pretrained_rows(tokenizer: Tokenizer, pretrained: str) -> Tensor:
    """For each piece of a `cut_wordpiece` vocabulary, the pretrained embedding that it should start from."""
    pieces = _pretrained_pieces(pretrained)

    def row(piece: str) -> int:
        bare = piece.removeprefix(_CONTINUES)
        if set(bare) == {"#"}:
            return pieces["10" if len(bare) < 4 else "1990"]
        # BERT splits at every mark, so it never trained the pieces for marks inside words.
        return pieces[bare if bare in _INNER_MARKS else piece]

    return torch.tensor(list(map(row, _tokens(tokenizer))))


def reduced_embeddings(tokenizer: Tokenizer, pretrained: str, size: int) -> Tensor:
    """The pieces' pretrained embeddings, as `size` principal components with a standard deviation of 1."""
    table = AutoModel.from_pretrained(pretrained).get_input_embeddings().weight.detach().float()
    embeddings = table[pretrained_rows(tokenizer, pretrained)]
    centred = embeddings - embeddings.mean(0)
    if size > min(centred.shape):
        raise ValueError(
            f"embeddings of shape {tuple(centred.shape)} cannot be reduced to a width of {size}."
        )
    reduced = centred @ torch.linalg.svd(centred, full_matrices=False).Vh[:size].T
    return reduced / reduced.std()


def _pretrained_pieces(pretrained: str) -> dict[str, int]:
    vocabulary = AutoTokenizer.from_pretrained(pretrained).get_vocab()
    if not {"##s", *SPECIAL_TOKENS.values()} <= vocabulary.keys() or "A" in vocabulary:
        raise ValueError(f"{pretrained} does not have an uncased BERT vocabulary.")
    return {
        _CONTINUES + piece[2:] if piece.startswith("##") else piece: index
        for piece, index in sorted(vocabulary.items(), key=lambda item: item[1])
    }


def _wordpiece(pieces: Sequence[str], mask_digits: bool, size: int | None = None) -> Tokenizer:
    model = models.WordPiece(
        _numbered(pieces, size), unk_token=SPECIAL_TOKENS["unk_token"], continuing_subword_prefix=_CONTINUES
    )
    tokenizer = Tokenizer(model)
    respellings = {
        **BRACKET_ESCAPES,
        "[‘’ʼ]": "'",
        "``|''|[“”„]": '"',
        "`": "'",
        "…": "...",
        r"[‐‑]|(?<=\d)–(?=\d)": "-",
        "--+|[–―]": "—",
        r" (?=(?:'(?:s|re|ve|ll|d|m)|n't)\b)": "",
        **({r"[\d#]": "0"} if mask_digits else {}),
    }
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.BertNormalizer(),
            *(normalizers.Replace(Regex(old), new) for old, new in respellings.items()),
        ]
    )
    word = Regex(rf"{_LETTER}+(?:[{_INNER_MARKS}](?={_LETTER}))?|\S")
    tokenizer.pre_tokenizer = pre_tokenizers.Split(word, behavior="removed", invert=True)
    glue = "\x01"  # the normalizer removes control characters, so no text holds one
    tokenizer.decoder = decoders.Sequence(
        [
            *(decoders.Replace(_CONTINUES + mark, _CONTINUES + mark + glue) for mark in _INNER_MARKS),
            decoders.WordPiece(prefix=_CONTINUES, cleanup=False),
            decoders.Fuse(),
            decoders.Replace(
                Regex(rf"{glue} ?| (?=[,.:;?!%)])|(?<=[{_CURRENCY_SIGNS}(]) |(?<=s) (?=' )"), ""
            ),
        ]
    )
    return _with_special_tokens(tokenizer)


def _numbered(tokens: Sequence[str], size: int | None) -> dict[str, int]:
    distinct = dict.fromkeys([*SPECIAL_TOKENS.values(), *tokens])
    return {token: index for index, token in enumerate(islice(distinct, size))}


def _with_special_tokens(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.add_special_tokens(list(SPECIAL_TOKENS.values()))
    end = SPECIAL_TOKENS["eos_token"]
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {end}", pair=f"$A {end} $B {end}", special_tokens=[(end, tokenizer.token_to_id(end))]
    )
    return tokenizer


def _count_tokens(tokenizer: Tokenizer, texts: Iterable[str]) -> Counter[str]:
    counts: Counter[int] = Counter()
    remaining = iter(texts)
    while batch := list(islice(remaining, 10_000)):
        for encoding in tokenizer.encode_batch_fast(batch, add_special_tokens=False):
            counts.update(encoding.ids)
    tokens = _tokens(tokenizer)
    return Counter({tokens[index]: count for index, count in counts.items()})


def _tokens(tokenizer: Tokenizer) -> list[str]:
    vocabulary = tokenizer.get_vocab()
    return sorted(vocabulary, key=vocabulary.__getitem__)
