"""Whole commands with users' models and weights, as they change and move between machines."""

import importlib
import json
import os
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace
from unittest.mock import MagicMock

import h5py
import numpy as np
import pandas as pd
import pytest

import contactbench as cb
from contactbench.harness.cli import main
from contactbench.harness.predict import edit_maps, network_source
from contactbench.harness.predict.predictor import Predictor, find_predictor
from contactbench.harness.running.settings import resolve
from contactbench.models.black_box import BlackBox
from contactbench.models.catalogue import AKITA
from contactbench.models.frame_rules import outdated_notice
from contactbench.models.probe import probe
from contactbench.perturbations.edits import EDIT_COLUMNS
from contactbench.perturbations.genome import decode

TEXT = decode(np.random.default_rng(0).integers(4, size=60_000, dtype="u1"))
GEOMETRY = cb.Geometry(window_bp=2000, bin_bp=100, crop_bins=2)

MODEL = """
from pathlib import Path
import numpy as np
import contactbench as cb
from beside_the_model import SCALE

weights = np.load(Path(__file__).with_name("weights.npy"))

def model(one_hot):
    bins = one_hot[0].reshape(20, 100, 4)[2:-2]
    level = bins.mean(axis=1) @ weights[:4] + weights[4] * (bins.sum(axis=(1, 2)) < 100)
    return SCALE * (level[:, None] + level - 0.5)[None]

model.geometry = cb.Geometry(window_bp=2000, bin_bp=100, crop_bins=2)
"""


def turned(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def expected_map(text, letter="A"):
    """MODEL's map of a window, with a weight of 1 for one letter."""
    level = np.array([text[at : at + 100].count(letter) / 100 for at in range(200, 1800, 100)])
    return level[:, None] + level - 0.5


def write_model(folder, weights=(1, 0, 0, 0, 0), scale=1):
    folder.mkdir(exist_ok=True)
    (folder / "my.py").write_text(MODEL)
    (folder / "beside_the_model.py").write_text(f"SCALE = {scale}\n")
    np.save(folder / "weights.npy", np.array(weights, float))
    return folder / "my.py"


def table(*changes):
    """Edits of the window at 1,000."""
    rows = [(f"e{k}", "any", "c", 1000, *change) for k, change in enumerate(changes)]
    return pd.DataFrame(rows, columns=EDIT_COLUMNS)


SHORT = (2000, 19, "")
SPREAD = pd.concat([table(SHORT)] * 12, ignore_index=True).assign(
    id=range(12), window_start=np.arange(12) * 4000 + 1000, position=np.arange(12) * 4000 + 2000
)


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (genome := tmp_path / "g.fa").write_text(f">c\n{TEXT}\n")
    return {"genome": genome, "model": write_model(tmp_path / "model"), "workers": 1}


def first_pair(path):
    with cb.open_pairs(path) as pairs:
        return pairs[0]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)


def write_snv(tmp_path):
    alt = "C" if TEXT[5000] == "A" else "A"
    header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
    (path := tmp_path / "snv.vcf").write_text(f"{header}c\t5001\tv\t{TEXT[5000]}\t{alt}\t.\t.\t.\n")
    return path, TEXT[:5000] + alt + TEXT[5001:]


@pytest.mark.parametrize(
    ("flags", "shifts", "both_strands"),
    [
        (["--shifts", "7", "--shifts=-30"], [0, 7, -30], False),
        (["--reverse-complement"], [0], True),
        (["--reverse-complement", "--shifts", "7"], [0, 7], True),
    ],
)
def test_the_command_averages_over_shifts_and_strands(tmp_path, own, flags, shifts, both_strands):
    vcf, edited = write_snv(tmp_path)
    options = [f"--{name}={value}" for name, value in own.items()]
    out = str(tmp_path / "run")
    main(["variants", str(vcf), "--out", out, "--background=0", "--no-report", *flags, *options])
    for stored, text in zip(first_pair(out), (TEXT, edited), strict=True):
        windows = [text[4000 + shift : 6000 + shift] for shift in shifts]
        views = [expected_map(window) for window in windows]
        if both_strands:
            views += [expected_map(turned(window))[::-1, ::-1] for window in windows]
        assert_close(stored, np.mean(views, axis=0))


def test_an_inversion_of_any_kind_is_turned_back_but_not_in_the_shifted_frame(tmp_path, own):
    write_model(own["model"].parent, weights=(0.5, 0, 0, 0.5, 0))
    inverted = turned(TEXT[1500:2100])
    with cb.open_pairs(cb.predict(table((1500, 600, inverted)), tmp_path / "run", **own)) as pairs:
        (_, shifted), (reference, remapped) = pairs
    edited = TEXT[1000:1500] + inverted + TEXT[2100:3000]
    assert_close(shifted, (expected_map(edited) + expected_map(edited, "T")) / 2)
    assert_close(remapped, reference)
    assert np.abs(shifted - reference).max() > 0.01


@pytest.mark.parametrize("workers", [1, 2])
def test_a_changed_model_gives_its_new_maps(tmp_path, own, workers):
    def predicted(name, model):
        options = own | {"model": model, "workers": workers}
        return first_pair(cb.predict(SPREAD, tmp_path / name, **options))[0]

    window, folder = TEXT[1000:3000], own["model"].parent
    assert_close(predicted("first", own["model"]), expected_map(window))
    new_weights = write_model(folder, weights=(0, 1, 0, 0, 0))
    assert_close(predicted("weights", new_weights), expected_map(window, "C"))
    assert_close(predicted("module", write_model(folder, scale=2)), 2 * expected_map(window))
    elsewhere = write_model(tmp_path / "other", scale=3)
    assert_close(predicted("elsewhere", elsewhere), 3 * expected_map(window))


def test_workers_follow_an_object_whose_module_was_reloaded(tmp_path, own, monkeypatch):
    monkeypatch.syspath_prepend(own["model"].parent)
    for letter, weights in (("A", (1, 0, 0, 0, 0)), ("G", (0, 0, 1, 0, 0))):
        write_model(own["model"].parent, weights)
        for name in ("my", "beside_the_model"):
            sys.modules.pop(name, None)
        options = own | {"model": importlib.import_module("my").model, "workers": 2}
        reference, _ = first_pair(cb.predict(SPREAD, tmp_path / letter, **options))
        assert_close(reference, expected_map(TEXT[1000:3000], letter))
    sys.modules["my"].SCALE = 5  # which no worker can learn from the file
    with pytest.raises(cb.InputError, match="gives other maps in a worker"):
        cb.predict(SPREAD, tmp_path / "in memory", **options)


def test_a_change_that_the_fixed_sequence_misses_is_still_noticed(tmp_path, own, capsys):
    def predicts_background(name):
        cb.score_variants(vcf, tmp_path / name, background=3, report=False, **own)
        return "Predicting the background" in capsys.readouterr().err

    vcf, _ = write_snv(tmp_path)
    assert predicts_background("first")
    assert not predicts_background("second")
    write_model(own["model"].parent, weights=(1, 0, 0, 0, 9))  # the last is for bins with an N
    assert predicts_background("third")
    with pytest.raises(cb.InputError, match=r"weights\.npy has changed"):
        predicts_background("first")


def test_an_object_that_cannot_be_copied_runs_here_or_is_refused(tmp_path, own):
    def model(one_hot, lock=threading.Lock()):  # noqa: B008
        return expected_map(decode(one_hot[0].argmax(axis=1).astype("u1")))[None]

    model.geometry = GEOMETRY
    with pytest.raises(cb.InputError, match=r"cannot be sent to worker processes.*workers=1"):
        cb.predict(SPREAD, tmp_path / "run", **own | {"model": model, "workers": 2})
    maps = cb.predict(SPREAD, tmp_path / "run", **own | {"model": model, "workers": None})
    assert_close(first_pair(maps)[0], expected_map(TEXT[1000:3000]))


TORCH_MODEL = """
import torch
import contactbench as cb

class Network(torch.nn.Module):
    geometry = cb.Geometry(window_bp=2000, bin_bp=100, crop_bins=2)

    def __init__(self):
        super().__init__()
        self.bins = torch.nn.Conv1d(4, 1, 100, stride=100, bias=False)
        self.bins.weight.data[:] = torch.tensor([0.01, 0, 0, 0])[:, None]
        self.dropout = torch.nn.Dropout(0.5)

    def forward(self, one_hot):
        assert not (torch.is_grad_enabled() or torch.backends.cudnn.allow_tf32)
        level = self.dropout(self.bins(one_hot.transpose(1, 2)))[:, 0, 2:-2]
        return level[:, :, None] + level[:, None] - 0.5

model = Network()
"""


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_pytorch_model_gives_its_maps_in_eval_mode(tmp_path, own, workers):
    pytest.importorskip("torch", reason="PyTorch is not installed")
    own["model"].write_text(TORCH_MODEL)
    reference, shifted = first_pair(
        cb.predict(SPREAD, tmp_path / "run", **own | {"workers": workers})
    )
    assert_close(reference, expected_map(TEXT[1000:3000]))
    assert_close(shifted, expected_map(TEXT[1000:2000] + TEXT[2019:3019]))


def test_a_users_model_gets_no_tf32_from_any_library(monkeypatch):
    torch, tensorflow, jax = MagicMock(nn=SimpleNamespace(Module=dict)), MagicMock(), MagicMock()
    for name, library in {"torch": torch, "tensorflow": tensorflow, "jax": jax}.items():
        monkeypatch.setitem(sys.modules, name, library)

    def model(_):
        assert torch.backends.cudnn.allow_tf32 is torch.backends.cuda.matmul.allow_tf32 is False
        tensorflow.config.experimental.enable_tensor_float_32_execution.assert_called_with(False)
        jax.config.update.assert_called_with("jax_default_matmul_precision", "highest")
        return np.ones((1, 16, 16))

    model.geometry = GEOMETRY
    assert (probe(BlackBox(model, "x")) == 1).all()


def begin_unrecorded(edits, out, own, monkeypatch, *, finish):
    """A folder whose records are those of maps that name an engine and no frame rule."""
    identity = Predictor.identity.fget

    def without_rule(predictor):
        return {k: v for k, v in identity(predictor).items() if k != "frame_rule"}

    def lay_out(*arguments):
        layout, windows = edit_maps.lay_out(*arguments)
        return replace(layout, provenance=layout.provenance | {"engine": "keras"}), windows

    with monkeypatch.context() as patch:
        patch.setattr(Predictor, "identity", property(without_rule))
        patch.setattr("contactbench.harness.predict.command.lay_out", lay_out)
        patch.setattr(edit_maps, "continuing", lambda _, layout, *rest: layout)
        if finish:
            cb.predict(edits, out, **own)
        else:
            patch.setattr(edit_maps, "_batches", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                cb.predict(edits, out, **own)
    record = json.loads((out / "run.json").read_text())
    record["identity"]["engine"] = "keras"
    (out / "run.json").write_text(json.dumps(record))


@pytest.mark.parametrize("finish", [True, False])
@pytest.mark.parametrize(
    ("change", "differs"),
    [
        (SHORT, False),
        ((2050, 200, ""), False),
        ((2049, 200, ""), True),
        ((2000, 0, TEXT[1800:2000]), True),
        ((1500, 600, turned(TEXT[1500:2100])), True),
    ],
    ids=["short", "same mask", "other mask", "duplication", "inversion"],
)
def test_old_maps_are_continued_on_any_engine_only_if_both_rules_agree(
    tmp_path, own, monkeypatch, change, differs, finish
):
    out, edits = tmp_path / "run", table(change)
    begin_unrecorded(edits, out, own, monkeypatch, finish=finish)
    if differs:
        before = {file: file.read_bytes() for file in out.glob("[!.]*.*") if file.is_file()}
        with pytest.raises(cb.InputError, match="predate the corrected frames"):
            cb.predict(edits, out, **own)
        assert {file: file.read_bytes() for file in before} == before
    else:
        assert_close(first_pair(cb.predict(edits, out, **own))[0], expected_map(TEXT[1000:3000]))
    if finish:
        with cb.open_pairs(out) as pairs:
            assert (
                "1 of the edits (e0)" in outdated_notice(pairs.provenance, pairs.table)
            ) == differs
            assert not outdated_notice(pairs.provenance | {"frame_rule": 2}, pairs.table)


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    """A stand-in for NVIDIA's tool, which lists one GPU."""
    (tool := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: made up'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_a_gpu_that_goes_unused_is_mentioned(gpu, random_weights, monkeypatch, capsys):
    monkeypatch.setattr(network_source, "_keras_has_gpu", lambda: False)
    source = network_source.NetworkSource(AKITA, random_weights, "", "cpu")
    network_source.mention_unused_gpu(source, cb.Workers(2))
    assert "has an NVIDIA GPU that will not be used" in capsys.readouterr().err
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    network_source.mention_unused_gpu(source, cb.Workers(2))
    assert not capsys.readouterr().err


def test_on_a_cluster_each_worker_chooses_its_engine(own, random_weights, monkeypatch):
    options = {"genome": own["genome"], "weights": random_weights}
    here = find_predictor(resolve(options | {"engine": "cpu"}))
    monkeypatch.setattr(network_source, "_keras_has_gpu", lambda: True)
    monkeypatch.setattr("contactbench.harness.running.workers._connect", None)
    there = find_predictor(resolve(options | {"scheduler": "a cluster"}))
    assert there.identity == here.identity
    assert network_source._engine_here(there.source.engine) == "keras"
    monkeypatch.setattr(network_source, "_keras_has_gpu", lambda: False)
    assert type(there.source.load().engine).__name__ == "CpuEngine"


@pytest.mark.parametrize(
    ("tensor", "part", "factor", "is_akita"),
    [
        ("conv1d_3/conv1d_3/kernel:0", ..., 1.01, False),
        ("dense/dense/kernel:0", (..., 4), 1.01, False),
        ("dense/dense/bias:0", ..., 1 + 1e-6, True),
    ],
)
def test_only_weights_that_give_akitas_answer_have_its_name(
    tmp_path, own, data, capsys, monkeypatch, tensor, part, factor, is_akita
):
    (weights := tmp_path / "w.h5").write_bytes((data / "akita/model_best.h5").read_bytes())
    with h5py.File(weights, "r+") as file:
        file.get("model_weights", file)[tensor][part] *= factor
    settings = resolve({"genome": own["genome"], "weights": weights, "engine": "cpu"})
    name = find_predictor(settings).identity["model"]
    assert name == "Akita" if is_akita else name.startswith("modified Akita")
    assert ("not Akita's published weights" in capsys.readouterr().err) != is_akita
    monkeypatch.setattr(network_source, "gives_known_answer", None)  # the verdict is remembered
    assert find_predictor(settings).name == name
