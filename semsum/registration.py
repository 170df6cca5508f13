"""Registers the models, the tokenizer and the pipeline with Transformers."""
