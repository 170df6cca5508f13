"""Registers the models, the tokenizer, the pipeline and publishing with Transformers."""

from importlib import import_module

from transformers import AutoConfig, AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
from wrapt import register_post_import_hook

from .hub import hooks
from .modeling.modeling_acabs import ACAbsForConditionalGeneration
from .modeling.modeling_semsum import SemSumForConditionalGeneration
from .tokenization.configuration_dm_parser import DMParserConfig
from .tokenization.modeling_dm_parser import DMParserModel
from .tokenization.tokenization_semsum import SemSumTokenizer

AutoConfig.register(DMParserConfig.model_type, DMParserConfig)
AutoModel.register(DMParserConfig, DMParserModel)

for model_class in (SemSumForConditionalGeneration, ACAbsForConditionalGeneration):
    config_class = model_class.config_class
    AutoConfig.register(config_class.model_type, config_class)
    AutoModel.register(config_class, model_class)
    AutoModelForSeq2SeqLM.register(config_class, model_class)
    AutoTokenizer.register(config_class, SemSumTokenizer)

hooks.install()

# The pipeline registers itself, once someone asks for the library's pipelines, which are slow to import.
register_post_import_hook(
    lambda _: import_module(".inference.pipeline", __package__), "transformers.pipelines"
)
