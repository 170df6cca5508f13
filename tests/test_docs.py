"""
Runs every Python and shell example in README.md and docs/, offline, a page at a time.

A page runs in its own copy of the repository. The files, corpora and Hub models that examples name are in
tests/docs/miniature.py, and tests/docs/shrink.yaml shortens what would still take long. `pytest -s` shows
each block's time.
"""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
import yaml

from semsum.trainers.sources import parse_sources

from .docs import miniature, page, warm_python
from .hub.stand_in import StandInHub, client_environment

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
COPIED = [".ci", "docs", "examples", "model_cards", "recipes", "scripts", "semsum", "tests"]
COMMANDS = {"python": "", "python3": "", "semsum": "-m semsum", "pytest": "-m pytest"}
COMMANDS |= {"accelerate": "-m accelerate.commands.accelerate_cli"}
SHRINK = yaml.safe_load((ROOT / "tests/docs/shrink.yaml").read_bytes())
PAGE_SECONDS = 600


def blocks_of(name):
    return list(page.blocks((ROOT / name).read_text(encoding="utf-8")))


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """The Hub is the stand-in, so no example can publish anything."""
    home = tmp_path_factory.mktemp("home")
    with StandInHub() as hub, TemporaryDirectory() as short_path:
        for name, parts in miniature.hub_models().items():
            for part in parts:
                part.save_pretrained(home / "models" / name)
            hub.add_folder(name, home / "models" / name)
        (home / "bin").mkdir()
        address = f"{short_path}/socket"
        for name, words in COMMANDS.items():
            call = shlex.join([sys.executable, "-IS", warm_python.__file__, "call", address])
            (home / "bin" / name).write_text(f'#!/bin/sh\nexec {call} {words} "$@"\n')
            (home / "bin" / name).chmod(0o755)
        variables = os.environ | client_environment(hub, home)
        variables |= {"PATH": f"{home / 'bin'}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(home / "cache")}
        variables |= {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo", "PIP_DRY_RUN": "1"}
        variables |= {"RANK_OF_MACHINE": "0", "FIRST_MACHINE": "127.0.0.1"}
        serve = [sys.executable, warm_python.__file__, "serve", address, home / "bin/python"]
        with subprocess.Popen(
            serve, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        ) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield variables
            finally:
                for process in psutil.Process(server.pid).children(recursive=True):  # after a timeout
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                server.kill()


@pytest.fixture(scope="module")
def shrunk_repository(tmp_path_factory, environment):
    folder = tmp_path_factory.mktemp("repository")
    for name in COPIED:
        shutil.copytree(ROOT / name, folder / name)
    for name in ("README.md", "Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, folder)
    # The large model's own backbone is not on the stand-in Hub.
    checkpoints = folder / "semsum/checkpoints"
    shutil.copytree(checkpoints / "semsum-gigaword", checkpoints / "semsum-gigaword-base", dirs_exist_ok=True)
    for files, replacements in SHRINK.items():
        for file in folder.glob(files):
            text = file.read_text(encoding="utf-8")
            for pattern, replacement in replacements.items():
                text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
            file.write_text(text, encoding="utf-8")
    miniature.write_files(folder)
    for name in (".venv", "runs"):
        (folder / name).mkdir()
    (folder / ".venv/bin").symlink_to(environment["PATH"].partition(":")[0])
    if "SEMSUM_PERL_ROUGE" in environment:  # without it, the examples that need the Perl script are left out
        (folder / "runs/perl-rouge").symlink_to(Path(environment["SEMSUM_PERL_ROUGE"]).resolve())
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in PAGES if any(kind not in page.NOT_RUN for kind, _ in blocks_of(name))]
)
def test_a_pages_examples_run(name, environment, shrunk_repository):
    with TemporaryDirectory() as temporary, socket.socket() as unused:
        folder = shutil.copytree(shrunk_repository, Path(temporary, "semsum"), symlinks=True)
        unused.bind(("127.0.0.1", 0))
        variables = {"PYTHONPATH": folder, "SEMSUM_DATA": folder / "corpora", "GIGAWORD": folder / "sumdata"}
        variables["FREE_PORT"] = str(unused.getsockname()[1])
        unused.close()
        result = subprocess.run(
            [folder / ".venv/bin/python", page.__file__, name],
            cwd=folder,
            env=environment | variables,
            stdin=subprocess.DEVNULL,
            timeout=PAGE_SECONDS,
        )
    assert result.returncode == 0, "the captured output ends with the example that failed"


@pytest.mark.parametrize("name", PAGES)
def test_every_block_names_a_language_that_is_run_or_is_known_not_to_be_code(name):
    assert {language for language, _ in blocks_of(name)} <= {"python", *page.SHELLS, *page.NOT_RUN}


@pytest.mark.parametrize("name", PAGES)
def test_data_sources_in_yaml_blocks_are_valid(name):
    recipes = [yaml.safe_load(code) for language, code in blocks_of(name) if language == "yaml"]
    assert all(
        parse_sources(recipe["train_data"], "train_data") for recipe in recipes if "train_data" in recipe
    )


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_to_files_and_headings(name):
    text = (ROOT / name).read_text(encoding="utf-8")
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        path = (ROOT / name).parent / (target or Path(name).name)
        assert path.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
