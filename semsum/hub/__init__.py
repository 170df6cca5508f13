"""Model cards and publishing."""

import transformers  # noqa: F401  (first: importing it imports this package, through registration)
