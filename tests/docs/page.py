"""`python page.py PAGE.md` runs a page's examples in order. Its Python blocks share their names."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

SHELLS = {"sh", "bash", "shell"}
NOT_RUN = {"text", "json", "yaml", "csv", "mermaid", "bibtex"}
# What a Python example may use without defining it.
DOCUMENT = "Quillfeather Robotics will cut 1,250 jobs by March 2031, it said on Monday."
PLACEHOLDERS = {"article": f"{DOCUMENT} Its shares rose.", "sentences": [DOCUMENT, "A storm closed roads."]}

_BLOCK = re.compile(
    r"^(?P<indent> *)```(?P<language>\w*)\n(?P<code>(?s:.*?))^ *```$"
    r"|(?<=\n\n)    (?P<command>(?:python|semsum|accelerate|make) .*)",
    re.MULTILINE,
)


def blocks(text):
    """The language and the code of each fenced block, and of each indented command."""
    for match in _BLOCK.finditer(text):
        if match["command"]:
            yield "sh", match["command"]
        else:
            yield match["language"], re.sub(f"(?m)^{match['indent']}", "", match["code"])


def run(page):
    names = dict(PLACEHOLDERS)
    for language, code in blocks(page.read_text(encoding="utf-8")):
        if language in NOT_RUN or ("perl-rouge" in code and "SEMSUM_PERL_ROUGE" not in os.environ):
            continue
        print(f"----- {page}\n{code}", flush=True)
        start = time.monotonic()
        if language == "python":
            exec(compile(code, str(page), "exec"), names)
        elif status := subprocess.run(["bash", "-euo", "pipefail", "-c", code]).returncode:
            sys.exit(f"----- exit code {status} in:\n{code}")
        print(f"----- took {time.monotonic() - start:.1f} s", flush=True)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
