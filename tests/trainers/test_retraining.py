"""The scripts that train several models."""

import gzip
import json
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graph_formats import format_sdp
from semsum.tokenization.graphs import Graph
from semsum.trainers.jobs import run_jobs
from semsum.trainers.recipe import load_plan


@pytest.fixture
def script(recipes, pairs, tmp_path, monkeypatch):
    """Imports a script, with toy corpora as its data."""
    rows = [json.dumps({"document": document, "summary": summary}) + "\n" for document, summary in pairs]
    graphs = [format_sdp(Graph(document.split(), [(1, "agent", 0)], [1]), 1) for document, _ in pairs]
    for name, lines in {"gigaword/{}.jsonl.gz": rows, "dm/{}.sdp.gz": graphs}.items():
        for split in ("train", "validation", "test"):
            path = tmp_path / "data" / name.format(split)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(gzip.compress("".join(lines).encode()))
    monkeypatch.setenv("SEMSUM_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.syspath_prepend(recipes.parent / "scripts")
    return import_module


def test_stages_share_the_time_that_is_left(script, tmp_path, monkeypatch):
    retrain = script("retrain")
    stages = [
        ({"output_dir": str(tmp_path / name)}, share) for name, share in zip("abc", [2, 1, 1], strict=True)
    ]
    now, budgets = [0.0], []

    def train_a_minute_too_long(recipe):
        budgets.append(recipe["budget_minutes"])
        now[0] += 60 * (recipe["budget_minutes"] + 1)

    monkeypatch.setattr(retrain, "monotonic", lambda: now[0])
    monkeypatch.setattr(retrain, "train_with_log", train_a_minute_too_long)
    retrain.run_stages(stages, minutes=40, started=now[0])
    assert budgets == pytest.approx([20, 9.5, 8.5])

    # Again, with the first stage finished and the second interrupted.
    for name, folder, minutes in [("a", "a", 20), ("b", "b/checkpoint-5", 9.5)]:
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "trainer_state.json").touch()
        record = {"output_dir": str(tmp_path / name), "budget_minutes": minutes}
        (tmp_path / name / "recipe.json").write_text(json.dumps(record))
    budgets.clear()
    retrain.run_stages(stages, minutes=40, started=now[0])
    assert budgets == pytest.approx([9.5, 9.5])


@pytest.mark.slow
def test_retraining_gives_the_default_the_new_parser(script, tiny_bert, tmp_path, monkeypatch, capsys):
    retrain, runs = script("retrain"), tmp_path / "runs"
    ticks = iter(range(10**6))  # a clock that a busy machine cannot outrun
    monkeypatch.setattr("semsum.trainers.budget.monotonic", lambda: next(ticks))
    monkeypatch.setattr(retrain, "monotonic", lambda: next(ticks))
    words = ["--rehearse", "--minutes", "1", "--workers", "1", "--output_dir", str(runs)]
    first = "--stages.semsum_gigaword_likelihood"
    words += [f"{first}.encoder_from", tiny_bert]
    words += [f"{first}.model_config.backbone_config.decoder_attention_heads", "2"]
    for stage in ("dm_parser", "acabs_gigaword_likelihood"):
        words += [f"--stages.{stage}.embeddings_from", tiny_bert]
        words += [f"--stages.{stage}.model_config.embedding_size", "8"]
    retrain.main(words)
    output = capsys.readouterr().out
    assert [*json.loads(output)] == ["dm-parser", "semsum-gigaword", "acabs-gigaword"]
    assert DMParser(runs / "semsum-gigaword/parser").files == DMParser(runs / "dm-parser").files
    assert json.loads((runs / "semsum-gigaword/config.json").read_bytes())["keyword_head_size"]
    for name in ("semsum-gigaword-rewards", "acabs-gigaword"):
        assert "policy_grad_norm" in (runs / name / "train.log").read_text()

    retrain.main(words)
    assert capsys.readouterr().out == output
    with pytest.raises(ValueError, match=r"finished run with other settings \(seed\)"):
        retrain.main([*words, "--stages.dm_parser.seed", "7"])

    bundling = script("bundle_checkpoint")
    with pytest.raises(SystemExit, match="another parser's graphs"):
        bundling.bundle(runs / "semsum-gigaword", tmp_path / "default")
    bundling.bundle(runs / "dm-parser", tmp_path / "parser")
    monkeypatch.setattr("semsum.checkpoint", lambda _: tmp_path / "parser")
    bundling.bundle(runs / "semsum-gigaword", tmp_path / "default")
    assert (tmp_path / "default/model.safetensors").exists()


def test_the_arms_differ_only_in_what_they_test(script, recipes):
    runs = script("compare_semsum").Plan(**load_plan(recipes / "semsum-comparison.yaml", [])).runs()
    assert [len(runs[arm]) for arm in ("semsum", "transformer", "shuffled_graphs")] == [3, 3, 3]
    full = runs["semsum"][0]
    for recipe in (recipe for recipes in runs.values() for recipe in recipes):
        different = {key for key in recipe if recipe[key] != full.get(key)}
        assert different <= {"seed", "output_dir", "model_config", "shuffle_graphs"}
        assert recipe["model_config"]["copy_projection"]
        assert recipe["model_config"].get("use_copy", True)


def test_the_table_pairs_the_arms_by_row(script):
    rows = np.repeat([[10.0], [50.0], [30.0]], 4, axis=1)
    scores = {"full": np.stack([rows - 1, rows + 1]), "other": np.stack([rows - 2])}
    _, full, other = script("compare_semsum").table_lines(scores, {"other": [None, 18.08, 34.22]})
    assert full[1].startswith("30.00 (")
    assert full[4] == "29.00 / 31.00"
    assert other[5:] == ["-2.00 (-2.00, -2.00)", "- / 18.08 / 34.22", "28.000", "-2.000 (-2.000, -2.000)"]


@pytest.mark.slow
def test_the_comparison_goes_on_where_it_stopped(script, pairs, tmp_path, capsys):
    words = ["--rehearse", "--seeds", "[1]", "--workers", "1", "--output_dir", str(tmp_path / "runs")]
    script("compare_semsum").main(words)
    output = capsys.readouterr().out
    assert output.count("| shuffled_graphs |") == output.count("| no_separate_maps |") == 2
    saved = json.loads((tmp_path / "runs/semsum-1/summaries-test.json").read_bytes())
    assert saved["references"] == [[summary] for _, summary in pairs[:16]]

    shutil.rmtree(tmp_path / "runs/gcn-1")
    script("compare_semsum").main(words)
    again = capsys.readouterr()
    assert again.out == output
    assert again.err.count("Training: ") == 1


@pytest.mark.slow
def test_a_failed_worker_does_not_stop_the_others(tmp_path, capfd):
    jobs = [partial(Path.touch, tmp_path / name) for name in ("absent/a", "b", "c", "d")]
    with pytest.raises(ValueError, match="1 of 2 workers failed"):
        run_jobs(jobs, workers=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "d"]
    assert "absent/a" in capfd.readouterr().err
