import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "run_common_tests.py"


@pytest.mark.slow
def test_transformers_common_tests_pass():
    result = subprocess.run([sys.executable, SCRIPT, "-q", "--tb=short"], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.findall(r"(\d+) passed", result.stdout)[-1]) > 300, "the suites were not found"
