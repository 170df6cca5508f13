import pytest

from semsum.checkpoints import bundled_names
from semsum.inference import load_summarizer


@pytest.fixture(scope="session", params=[name for name in bundled_names() if "parser" not in name])
def summarizer(request):
    """Each bundled summarizer's pipeline."""
    return load_summarizer(request.param)
