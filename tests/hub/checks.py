"""What every published repository must satisfy."""

import re

from huggingface_hub import ModelCard
from transformers import AutoModel, AutoTokenizer

from .stand_in import WRITE_TOKEN

DOCUMENTS = ["Acme opened a steel mill in Lyon on Monday.", "A storm closed 12 roads."]
ESSENTIAL = {"README.md", "config.json", "generation_config.json", "model.safetensors"}
ESSENTIAL |= {"tokenizer.json", "tokenizer_config.json"}
PARSER = {"parser/config.json", "parser/model.safetensors", "parser/tokenizer.json"}


def load(location):
    return AutoModel.from_pretrained(location), AutoTokenizer.from_pretrained(location)


def tokens(model, tokenizer):
    return model.eval().generate(**tokenizer(DOCUMENTS, padding=True, return_tensors="pt")).tolist()


def card_of(hub, repo_id):
    return ModelCard(hub.repos[repo_id].files()["README.md"].decode())


def examples_in(card):
    return re.findall(r"```python\n(.*?)```", str(card), re.DOTALL)


def assert_complete_and_clean(hub, repo_id, kind, private_folder):
    """Every commit counts: a leak stays in the history."""
    commits = [files for files in hub.repos[repo_id].commits.values() if files]
    assert commits
    for files in commits:
        code = {name for name in files if name.endswith(".py")}
        assert set(files) - code == ESSENTIAL | (PARSER if kind == "semsum" else set())
        assert {f"modeling_{kind}.py", "tokenization_semsum.py"} <= code
        for name, content in files.items():
            for secret in (str(private_folder), private_folder.name, WRITE_TOKEN, "site-packages"):
                assert secret.encode() not in content, name
