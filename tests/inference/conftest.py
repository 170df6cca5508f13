import pytest

from semsum.inference import load_summarizer

from ..bundled import SUMMARIZERS


@pytest.fixture(scope="session", params=SUMMARIZERS)
def summarizer(request):
    """Each bundled summarizer's pipeline."""
    return load_summarizer(request.param)
