"""Runs the tests on other releases of Transformers, laid over this environment so that torch stays."""

import argparse
import json
import os
import re
import subprocess
import sys
from importlib.metadata import requires, version
from pathlib import Path

ROOT = Path(__file__).parents[1]
PIP_INSTALL = [sys.executable, "-m", "pip", "install", "--quiet", "--no-warn-conflicts"]


def requirement(release: str) -> str:
    """The oldest and the newest are the ends of the range that the package states."""
    [supported] = [line for line in requires("semsum") or [] if re.match(r"transformers[<>]", line)]
    [oldest] = re.findall(r">=([\d.]+)", supported)
    return supported if release == "newest" else f"transformers=={oldest if release == 'oldest' else release}"


def changes(release: str) -> dict[str, str]:
    """The packages that pip would replace, with their new versions."""
    plan = [*PIP_INSTALL, "--dry-run", "--report", "-", "--upgrade", requirement(release)]
    report = json.loads(subprocess.run(plan, stdout=subprocess.PIPE, check=True).stdout)
    return {item["metadata"]["name"]: item["metadata"]["version"] for item in report["install"]}


def overlay(packages: dict[str, str]) -> Path:
    pins = sorted(f"{name}=={release}" for name, release in packages.items())
    folder = ROOT / "runs" / "overlays" / "+".join(pins)
    if not folder.exists():
        subprocess.run([*PIP_INSTALL, "--no-deps", "--no-compile", "--target", folder, *pins], check=True)
    return folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "releases", nargs="*", default=["oldest", "newest"], help='such as 5.20.0, or "oldest"'
    )
    parser.add_argument(
        "--pytest", nargs=argparse.REMAINDER, default=["-m", "not slow"], help="its arguments"
    )
    arguments = parser.parse_args()
    has_failed = False
    for release in arguments.releases:
        packages = changes(release)
        if not packages:
            print(f"{release}: {version('transformers')} is installed, so `make test` checks it.", flush=True)
            continue
        print(f"{release}: testing with {packages}", flush=True)
        # A covered package still advertises its pytest plugin, which the other release may lack.
        environment = os.environ | {
            "PYTHONPATH": str(overlay(packages)),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        }
        tests = subprocess.run([sys.executable, "-m", "pytest", *arguments.pytest], cwd=ROOT, env=environment)
        has_failed |= tests.returncode != 0
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
