import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpora():
    """The folder of research corpora, which the repository may not hold."""
    if not os.environ.get("SEMSUM_DATA"):
        pytest.skip("SEMSUM_DATA is not set")
    return Path(os.environ["SEMSUM_DATA"])
