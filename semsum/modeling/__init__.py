"""The models. Flat, with relative imports only, because a checkpoint carries these files as code."""

import transformers  # noqa: F401  (registration must run before a module here starts to load)
