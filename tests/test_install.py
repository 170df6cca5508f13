"""The package as pip installs it, in a new environment outside the checkout, with the network off."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
DOCUMENT = "Quillfeather Robotics will cut 1,250 jobs by March 2031, it said on Monday."
# Stricter than a cut cable: an attempt ends the process, so no fallback can hide it.
NO_NETWORK = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("tried the network:", event, arguments, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(refuse)
"""
USE = """
import sys, semsum
from transformers import pipeline

assert semsum.__file__.startswith(sys.prefix)
summarize = pipeline("summarization")
print(summarize(sys.argv[1])[0]["summary_text"])
summarize.save_pretrained("saved")
"""

pytestmark = pytest.mark.slow


def run(*command, folder):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def dependencies(name, extras=(), found=None):
    """The installed distributions that `name` needs, directly or not."""
    found = {} if found is None else found
    for needed in map(Requirement, distribution(name).requires or []):
        applies = not needed.marker or any(
            needed.marker.evaluate({"extra": extra}) for extra in ["", *extras]
        )
        if applies and (key := (needed.name, *needed.extras)) not in found:
            found[key] = distribution(needed.name)
            dependencies(needed.name, needed.extras, found)
    return found.values()


def new_environment(folder):
    """It holds links to the declared dependencies and nothing else, which saves downloading torch."""
    venv.create(folder, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    tops = {file.parts[0]: found for found in dependencies("semsum") for file in found.files}
    for top in tops.keys() - {"..", "__pycache__"}:
        (site / top).symlink_to(tops[top].locate_file(top))
    return site


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A Git repository of the working tree, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    shutil.copytree(ROOT / "semsum", folder / "semsum")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    settings = ["user.name=test", "user.email=test@example.org", "commit.gpgsign=false", "core.compression=0"]
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    for words in (["init"], ["add", "."], ["commit", "--no-verify", "-m", "Test"]):
        run(*git, *words, folder=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_works_offline(source, repository, tmp_path):
    site, python = new_environment(tmp_path / "env"), tmp_path / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python]
    package = f"git+{repository.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", repository, folder=tmp_path)
        [package] = tmp_path.glob("semsum-*.whl")
    run(*pip, "install", "--constraint", ROOT / "constraints.txt", package, folder=tmp_path)

    shipped = run("git", "ls-files", "semsum", folder=repository).splitlines()
    assert "semsum/py.typed" in shipped
    assert [name for name in shipped if not (site / name).exists()] == []

    (site / "sitecustomize.py").write_text(NO_NETWORK)
    headline = run(tmp_path / "env/bin/semsum", "summarize", "--text", DOCUMENT, folder=tmp_path)
    assert "Quillfeather" in headline
    assert run(python, "-c", USE, DOCUMENT, folder=tmp_path) == headline
    assert "model-index" in (tmp_path / "saved/README.md").read_text(encoding="utf-8")
