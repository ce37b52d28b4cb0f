import os
import signal
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

pytest_plugins = ["tests.hic_files"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]
DATA = ROOT.parent / "shared" / "data"
NOWHERE = "file:///no-mirror"


def pytest_configure(config):
    """No test, nor any command that it starts, uses the user's cache or a real download address.

    This is done before the tests are collected, since importing a kernel can open the cache.
    """
    # A shell's background jobs ignore Ctrl-C, and the commands that tests start would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    cache, patch = tempfile.TemporaryDirectory(prefix="contactbench-"), pytest.MonkeyPatch()
    config.add_cleanup(cache.cleanup)
    config.add_cleanup(patch.undo)
    patch.setenv("CONTACTBENCH_CACHE", cache.name)
    patch.setenv("CONTACTBENCH_MIRROR", NOWHERE)
    from contactbench.harness.running import downloads
    from contactbench.models.catalogue import MODELS, Network

    for addresses in ("_UCSC", "_BLACKLIST", "_RUNX1", "_RAD21"):
        patch.setattr(downloads, addresses, (NOWHERE,))
    for name, entry in MODELS.items():
        if isinstance(entry, Network):
            unreachable = replace(entry.weights, addresses=(NOWHERE,))
            patch.setitem(MODELS, name, replace(entry, weights=unreachable))


@pytest.fixture(scope="session")
def data():
    """Real inputs and the original tools' outputs, which are not part of the project.

    Only the whole folder may be absent. A test fails if a file that it reads is missing.
    """
    if not os.path.lexists(DATA):
        pytest.skip("the reference data is not at ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def sample_genome(data):
    from contactbench.perturbations.genome import Genome, read_fasta

    return Genome(dict(read_fasta(data / "genome/hg38_sample.fa.gz")))


@pytest.fixture(scope="session")
def random_weights(tmp_path_factory):
    """A file of random weights in Akita's shape."""
    from contactbench.models.catalogue import AKITA
    from tests.models.plain_akita import write_random_weights

    path = tmp_path_factory.mktemp("weights") / "random.h5"
    write_random_weights(path, AKITA.architecture)
    return path


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Options for quick runs: a made-up genome of 1.3 Mb and the example model's small windows."""
    from contactbench.perturbations.genome import decode

    rng = np.random.default_rng(1)
    texts = {"chr1": decode(rng.integers(4, size=900_000, dtype="u1"))}
    texts["chr2"] = "N" * 150_000 + decode(rng.integers(4, size=250_000, dtype="u1"))
    path = tmp_path_factory.mktemp("genome") / "made up.fa"
    path.write_text("".join(f">{name}\n{text}\n" for name, text in texts.items()))
    return {"genome": path, "model": ROOT / "examples/own_model.py", "workers": 1}
