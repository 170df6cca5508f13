"""Text to tokens and graphs. Flat, with relative imports only: a checkpoint carries these files."""

import transformers  # noqa: F401  (registration must run before a module here starts to load)
