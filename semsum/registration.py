"""Registers the models, the tokenizer and the pipeline with Transformers."""

from importlib import import_module

from wrapt import register_post_import_hook

# The pipeline registers itself, once someone asks for the library's pipelines, which are slow to import.
register_post_import_hook(
    lambda _: import_module(".inference.pipeline", __package__), "transformers.pipelines"
)
