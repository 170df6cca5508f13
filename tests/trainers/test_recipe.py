import pytest

from semsum.cli.main import main
from semsum.trainers.recipe import load_recipe


def test_scalars_overrides_and_variables(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUS", "/corpus")
    (tmp_path / "r.yaml").write_text(
        "rate: 1e-4\nsave_strategy: no\nparser: null\nm: {a: 1}\nfile: ${CORPUS}/x\n"
    )
    overrides = [
        "--m.b.c",
        "false",
        "--max-steps=3",
        "--fp16",
        "--name",
        "my #2: new.csv",
        "--list",
        "[a, 2e-3]",
    ]
    assert load_recipe(tmp_path / "r.yaml", overrides) == {
        "rate": 0.0001,
        "save_strategy": "no",
        "parser": None,
        "m": {"a": 1, "b": {"c": False}},
        "file": "/corpus/x",
        "max_steps": 3,
        "fp16": True,
        "name": "my #2: new.csv",
        "list": ["a", 0.002],
    }


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["--train_data", "missing.csv"], "missing.csv: No such file"),
        (["--train_data", "${NO_SUCH_VARIABLE}/a.csv"], "variable NO_SUCH_VARIABLE, which is not set"),
        (["--document_column", "body"], 'no column "body" (found: document, summary)'),
        (["--model_name_or_path", "nonesuch", "--model_config", "{}"], 'unknown model "nonesuch"'),
        (["--train_data", "{file: pairs.csv, graphs: bad.sdp}"], "bad.sdp: line 1: neither SDP 2015"),
        (
            ["--train_data", "{source_file: three.txt, target_file: two.txt}"],
            "has 3 entries, but two.txt has 2",
        ),
        (["--train_data", "{source_file: three.txt}"], "source_file and target_file"),
        (["--learning_rat", "1"], 'unknown key "learning_rat". Did you mean "learning_rate"?'),
        (["--learning_rate", "fast"], 'learning_rate takes a number, not "fast"'),
        (["--model_config.graph_layer", "1"], 'model_config has an unknown key "graph_layer"'),
        (["--model_config.backbone_config.layers", "1"], 'backbone_config has an unknown key "layers"'),
        (["--generation.beams", "2"], 'generation has an unknown key "beams"'),
        (["--model_config.use_copy", "maybe"], 'use_copy takes true or false, not "maybe"'),
        (["--model_config.backbone_config.d_model", "wide"], 'd_model takes a whole number, not "wide"'),
        (["--generation.num_beams", "four"], 'num_beams takes a whole number, not "four"'),
        (["--generation", "4"], 'generation takes a mapping, not "4"'),
        (["--max_steps", "1.5"], 'max_steps takes a whole number, not "1.5"'),
        (["--train_data", "{file: [a, b]}"], "file takes text"),
        (["--train_data", "{file: pairs.csv, fill_masks: 70}"], "fill_masks 0 to 1"),
        (["--train_data", "{source_file: three.txt, target_file: two.txt, max_rows: 1}"], "has 3 entries"),
        (
            ["--train_data", "{source_file: two.txt, target_file: two.txt, graphs: other.sdp}"],
            "other.sdp, graph 2: word 1",
        ),
        (["--copy_only", "(["], "copy_only is not a regular expression"),
        (["--protocol", "gigawrod"], "gigawrod"),
        (["--max_target_length", "2000"], "max_target_length is 2000, but this model takes 2 to 1024"),
        (
            ["--model_name_or_path", "semsum-gigaword", "--model_config", "{}", "--copy_only", "a"],
            "copy_only describes a new",
        ),
        (["--report_to", "swanlab"], "report_to names swanlab, which is not installed"),
        (["--report_to", "[tensorbored]"], 'not "tensorbored"'),
        (["--task", "poet"], 'unknown task "poet"'),
        (["stray"], 'expected --key value, but found "stray"'),
    ],
)
def test_a_mistake_is_one_line_and_a_failure(tiny_recipe, monkeypatch, capsys, overrides, message):
    monkeypatch.chdir(tiny_recipe.parent)
    (tiny_recipe.parent / "other.sdp").write_text("1\ta\t_\t_\t-\t-\t_\n\n" * 2)
    for name, text in {"bad.sdp": "1 Acme\n", "three.txt": "a\nb\nc\n", "two.txt": "a\nb\n"}.items():
        (tiny_recipe.parent / name).write_text(text)
    assert main(["train", str(tiny_recipe), *overrides]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"), [("a: [", "not valid YAML"), ("", "a YAML mapping"), ("seed: 1", "needs")]
)
def test_a_broken_recipe_is_one_line(tmp_path, capsys, text, message):
    (tmp_path / "r.yaml").write_text(text)
    assert main(["train", str(tmp_path / "r.yaml")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
