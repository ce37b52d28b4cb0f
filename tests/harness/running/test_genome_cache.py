"""Unpacked genomes and their CTCF scans in the cache."""

import pandas as pd
import pytest

from contactbench.harness.running import genomes
from contactbench.harness.running.setting_groups import Settings


@pytest.mark.parametrize("change", ["nothing", "bases", "sites-*.tsv", "version"])
def test_a_cached_genome_or_scan_is_made_again_only_if_damaged_or_outdated(
    tmp_path, small, monkeypatch, change
):
    def sites():
        genomes._open.cache_clear()
        genome = genomes.find_genome(Settings(genome=str(small["genome"]))).open()
        return genomes._scanned_sites(genome, ["chr1"])

    def files():
        found = {
            name: next(tmp_path.glob(f"genomes/*/{name}")) for name in ("bases", "sites-*.tsv")
        }
        return {name: (path, path.stat().st_ino) for name, path in found.items()}

    monkeypatch.setenv("CONTACTBENCH_CACHE", str(tmp_path))
    expected, before = sites(), files()
    if change == "version":
        monkeypatch.setattr(genomes, "code_version", lambda *modules: "next")
    elif change in before:
        path, _ = before[change]
        path.write_bytes(path.read_bytes()[:-100])
    pd.testing.assert_frame_equal(sites(), expected)
    remade = [name for name, file in files().items() if file != before[name]]
    assert remade == [name for name in before if change in (name, "version")]
