"""Runs Transformers' own common tests on the models and the tokenizer. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = "transformers_tests"  # the library finds its fixtures in a folder whose name ends in "tests"

# The source distribution lacks these files, which the tests in it import or open.
STAND_INS = {
    "__init__.py": "",
    "exporters/test_export.py": "class ExportTesterMixin: ...",
    "generation/test_utils.py": "class GenerationTesterMixin: ...",
    "utils/test_configuration_utils.py": "config_common_kwargs = {}",
    "fixtures/sample_text.txt": (ROOT / "examples/news.txt").read_text(encoding="utf-8"),
}


def fetch(release: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        download = ["download", "--quiet", "--no-deps", "--no-binary", "transformers", "--dest", scratch]
        subprocess.run([sys.executable, "-m", "pip", *download, f"transformers=={release}"], check=True)
        [archive] = Path(scratch).glob("*.tar.gz")
        with tarfile.open(archive) as source:
            for member in source:
                path = Path(member.name)
                if path.parent.parts[1:] == ("tests",) and (content := source.extractfile(member)):
                    write(Path(scratch, PACKAGE, path.name), content.read())
        shutil.move(Path(scratch, PACKAGE), folder)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def main() -> int:
    release = version("transformers")
    folder = ROOT / "runs" / "common-tests" / release / PACKAGE
    if not folder.exists():
        fetch(release, folder)
    for name, text in STAND_INS.items():
        write(folder / name, text.encode())
    search_path = os.pathsep.join(filter(None, [str(folder.parent), os.environ.get("PYTHONPATH")]))
    return subprocess.run(
        [sys.executable, "-m", "pytest", "tests/common/suites.py", *sys.argv[1:]],
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": search_path, "HF_HUB_OFFLINE": "1"},
    ).returncode


if __name__ == "__main__":
    sys.exit(main())
