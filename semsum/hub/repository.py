"""One repository on the Hub. A model reaches it in one commit, so a failure leaves it as it was."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from json import JSONDecodeError
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo, CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.utils import httpx
from transformers import AutoTokenizer, PreTrainedTokenizerBase
from transformers.utils import logging

from .cards import has_own_card, is_generated, make_card, research_terms
from .files import (
    ADAPTER,
    CARD,
    CONFIG,
    GENERATION_CONFIG,
    PARSER,
    TOKENIZER_CONFIG,
    WEIGHT_PATTERNS,
    model_files,
    weight_files,
)
from .redaction import redacted
from .results import Result

logger = logging.get_logger("transformers.semsum")

# The client reports a large file's failure as a RuntimeError, and an error page as a JSONDecodeError.
_FAILURES = (httpx.HTTPError, ConnectionError, LocalEntryNotFoundError, RuntimeError, JSONDecodeError)
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN."
_AGAIN = "Publish again to complete the job."
_LICENCE = re.compile(rb"""^license:[\s'"\[-]*(?!other\b|unknown\b)(\w[\w.-]*)""", re.MULTILINE)


class Repository:
    """Creates the repository, and the branch `revision`, unless they exist."""

    def __init__(
        self,
        repo_id: str,
        private: bool | None = None,
        token: str | bool | None = None,
        revision: str | None = None,
        create_pr: bool = False,
    ) -> None:
        self.api = HfApi(token=token)
        self.revision, self.create_pr = revision, create_pr
        with explaining_failures(repo_id, token):
            self.id = self.api.create_repo(repo_id, private=private, exist_ok=True).repo_id
            if private and not self.api.model_info(self.id).private:
                raise ValueError(
                    f"{self.id} exists and is public, so nothing was uploaded. "
                    "Make it private in its settings, or choose another name."
                )
            if revision and not create_pr and not revision.startswith("refs/pr"):
                self.api.create_branch(self.id, branch=revision, exist_ok=True)
            self.files = self.api.list_repo_files(self.id, revision=revision)

    def upload(
        self,
        folder: Path,
        commit_message: str | None = None,
        commit_description: str | None = None,
        results: Sequence[Result] = (),
        tags: Sequence[str] = (),
    ) -> CommitInfo:
        """The model's files in `folder`, and a card."""
        names = model_files(folder)
        if CONFIG in names and not weight_files(folder):  # the commit would remove the earlier weights
            raise ValueError(
                f"{folder} has no model.safetensors, so nothing was uploaded. Save it without `variant`."
            )
        operations: list[Any] = [CommitOperationAdd(name, redacted(folder / name)) for name in names]
        operations += map(CommitOperationDelete, self._outdated(names))
        if CONFIG in names and (card := self._card(folder, results, tags)) is not None:
            operations.append(CommitOperationAdd(CARD, card))
        message = (
            commit_message
            or f"Upload the {'model' if CONFIG in names or ADAPTER[0] in names else 'tokenizer'}"
        )
        return self.commit(operations, message, commit_description)

    def commit(self, operations: Iterable[Any], message: str, description: str | None = None) -> CommitInfo:
        with explaining_failures(self.id, self.api.token):
            return self.api.create_commit(
                self.id,
                operations,
                commit_message=message,
                commit_description=description,
                revision=self.revision,
                create_pr=self.create_pr,
            )

    def card_omits(self, terms: Iterable[str]) -> bool:
        """Whether semsum wrote the card without knowing of one of these research-only origins."""
        card = self._current_card() or b""
        return is_generated(card) and any(f"\n- {name}: ".encode() not in card for name in terms)

    def download_model(self, folder: Path) -> None:
        for name in self.files:
            if any(fnmatch(name, pattern) for pattern in (CONFIG, GENERATION_CONFIG, *WEIGHT_PATTERNS)):
                (folder / name).write_bytes(self._read(name))

    def tokenizer(self) -> PreTrainedTokenizerBase | None:
        if TOKENIZER_CONFIG not in self.files:
            return None
        with explaining_failures(self.id, self.api.token):
            return AutoTokenizer.from_pretrained(
                self.id, revision=self.revision, token=self.api.token, trust_remote_code=False
            )

    def _outdated(self, names: list[str]) -> list[str]:
        """Earlier weights, or an earlier parser, that would be loaded in place of the new."""
        patterns = [*WEIGHT_PATTERNS * (CONFIG in names), *PARSER * (TOKENIZER_CONFIG in names)]
        return [old for old in self.files if old not in names and any(fnmatch(old, p) for p in patterns)]

    def _card(self, folder: Path, results: Sequence[Result], tags: Sequence[str]) -> bytes | None:
        is_local = has_own_card(folder)
        card = (folder / CARD).read_bytes() if is_local else self._current_card()
        if card is None or is_generated(card):
            return make_card(folder, self.id, results, tags).encode()
        if results:
            raise ValueError(f"{self.id} has a {CARD} of your own, to which semsum adds no results.")
        if not is_local:
            logger.warning(f"{self.id} keeps your own {CARD}. Check that it is true of this model.")
        if terms := ", ".join(research_terms(folder)):
            if licence := _LICENCE.search(card):
                place = CARD if is_local else f"{CARD} in {self.id}"
                raise ValueError(
                    f"Your {place} gives the licence {licence[1].decode()}, "
                    f"but this model is for research only, as it derives from {terms}. "
                    "Nothing was uploaded. Write `license: other` there, or remove the file."
                )
            logger.warning(f"Your {CARD} should say: for research only, as it derives from {terms}.")
        return card if is_local else None

    def _current_card(self) -> bytes | None:
        return self._read(CARD) if CARD in self.files else None

    def _read(self, name: str) -> bytes:
        with explaining_failures(self.id, self.api.token), TemporaryDirectory() as cache:
            path = self.api.hf_hub_download(self.id, name, revision=self.revision, cache_dir=cache)
            return Path(path).read_bytes()


@contextmanager
def explaining_failures(repo_id: str, token: str | bool | None) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise OSError(f"{repo_id}: {_explanation(error, token)}") from error


def _explanation(error: BaseException, token: str | bool | None) -> str:
    if isinstance(error, RuntimeError | LocalEntryNotFoundError):
        error = error.__cause__ or error
    if isinstance(error, OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE is set, so the Hub cannot be reached. Unset it."
    if isinstance(error, JSONDecodeError):
        return f"the Hub's answer could not be read. It may be busy, or limiting your rate. {_AGAIN}"
    if not isinstance(error, HfHubHTTPError):
        return f"the connection to the Hub failed ({str(error) or type(error).__name__}). {_AGAIN}"
    status = error.response.status_code
    if status == 401:
        has_token = isinstance(token, str) or get_token()
        return f"{'the Hub refused your token' if has_token else 'publishing needs a token'}. {_LOG_IN}"
    if status == 429:
        seconds = error.response.headers.get("Retry-After", "")
        wait = f"{seconds} seconds" if seconds.isdecimal() else "a while"
        return f"the Hub's rate limit is reached. Wait {wait}. {_AGAIN}"
    reason = f"{status}: {error.server_message or error.response.reason_phrase}"
    if status == 403:
        return f"no permission ({reason}). You need a token that may write to this account or organisation."
    return f"the Hub answered {reason.rstrip('.')}. {_AGAIN if status >= 500 else ''}".strip()
