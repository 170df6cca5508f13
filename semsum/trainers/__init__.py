"""Training from YAML recipes."""

import transformers  # noqa: F401  (registration must run before a module here starts to load)
