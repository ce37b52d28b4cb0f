"""As in a container or a shared module: neither the package's folder nor home can be written."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import contactbench as cb

pytestmark = pytest.mark.slow


@pytest.fixture
def python(tmp_path):
    """Runs Python on a read-only copy of the package, as a user whom permissions bind."""
    bound = []
    if os.geteuid() == 0:  # root writes anywhere, unless it gives up that capability
        bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        if not shutil.which("setpriv") or subprocess.run([*bound, "true"]).returncode:
            pytest.skip("root cannot give up its right to write anywhere")
    site, home = tmp_path / "site", tmp_path / "home"
    without_caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cb.__file__).parent, site / "contactbench", ignore=without_caches)
    home.mkdir()
    folders = [home, site, *filter(Path.is_dir, site.rglob("*"))]
    usual = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "NUMBA_", "MPL", "CONTACTBENCH_CACHE"))
    }

    def run(*words, **variables):
        environment = usual | {"HOME": str(home), "PYTHONPATH": str(site)} | variables
        command = [*bound, sys.executable, *map(str, words)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    for folder in folders:
        folder.chmod(0o555)
    refusal = run("-c", "import contactbench; open(contactbench.__file__ + '.new', 'w')").stderr
    assert "PermissionError" in refusal and str(site) in refusal
    yield run
    for folder in folders:
        folder.chmod(0o755)


def test_a_run_needs_only_its_own_folder_and_the_cache(python, small, tmp_path):
    words = ["-m", "contactbench", "run", "--out", "run", "--genome", small["genome"]]
    words += ["--model", small["model"], "--per-kind", 2, "--no-evaluate", "--workers", 2]
    refused = python(*words)
    assert refused.returncode == 1
    assert "CONTACTBENCH_CACHE" in refused.stderr and "Traceback" not in refused.stderr

    done = python(*words, CONTACTBENCH_CACHE=str(tmp_path / "cache"))
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "run/report.html").exists()
    assert list((tmp_path / "cache").rglob("*.nbi"))  # the kernels are kept for the next run
