import pytest

# The large one downloads its backbone.
SUMMARIZERS = [
    "acabs-gigaword",
    "semsum-gigaword",
    pytest.param("semsum-gigaword-base", marks=pytest.mark.slow),
]
