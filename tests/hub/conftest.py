import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import transformers.utils.hub
from huggingface_hub import constants, hf_api
from huggingface_hub.utils import _http

from semsum.cli.main import main

from .stand_in import StandInHub, client_environment

TINY = Path(__file__).parents[1] / "stored_checkpoints/format-1"


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path_factory):
    """No test here can reach the real Hub, or the real token."""
    home = tmp_path_factory.mktemp("home")
    with StandInHub() as hub:
        for name, value in client_environment(hub, home).items():
            monkeypatch.setenv(name, value)
        # The client read the environment when it was imported.
        for name, value in {
            "ENDPOINT": hub.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": hub.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_TOKEN_PATH": str(home / "token"),
            "HF_HUB_DISABLE_XET": True,
            "HF_HUB_OFFLINE": False,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", hub.url)
        monkeypatch.setattr(transformers.utils.hub.hf_api(), "endpoint", hub.url)
        monkeypatch.setattr(_http, "time", SimpleNamespace(**vars(_http.time) | {"sleep": lambda _: None}))
        yield hub


@pytest.fixture
def tiny(tmp_path):
    """A copy of a very small checkpoint."""
    return lambda kind="semsum": Path(shutil.copytree(TINY / kind, tmp_path / kind))


@pytest.fixture
def publish(capsys):
    def run(*words):
        capsys.readouterr()
        status = main(["publish", *map(str, words)])
        printed = capsys.readouterr()
        return SimpleNamespace(status=status, out=printed.out, error=printed.err.strip().rpartition("\n")[2])

    return run


@pytest.fixture
def warnings_logged(monkeypatch):
    from semsum.hub.repository import logger

    messages = []
    monkeypatch.setattr(logger, "warning", messages.append)
    return messages
