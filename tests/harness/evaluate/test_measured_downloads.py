"""The published experiments, from a mirror on this machine, against the coolers made from them."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from contactbench.harness.evaluate.samples import find_samples, open_libraries
from contactbench.harness.running import downloads
from contactbench.models.hic.contacts import BinRange
from contactbench.models.hic.reader import open_contacts
from contactbench.suite.measured import measured_sets


@pytest.mark.slow
def test_downloads_give_the_libraries_and_the_site_that_the_coolers_do(data):
    handler = partial(SimpleHTTPRequestHandler, directory=data / "measured/originals")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            samples = find_samples(["runx1", "rad21"], f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
    open_libraries(samples)
    fetched = open_libraries(samples)  # now from the cache
    for library, sample in zip(fetched, samples, strict=True):
        text = open_contacts(sample.file, sample.bins or None)
        (chrom,) = text.lengths
        np.testing.assert_array_equal(library.weights(chrom), text.weights(chrom))
    coolers = open_libraries(find_samples([str(data / "measured/samples.tsv")], None))
    coolers = [each for each in coolers if each.set in downloads.MEASURED_SETS]
    sites = [
        [each.site[1] - each.origin_bp(each.site[0]) for each in some if each.site]
        for some in (fetched, coolers)
    ]
    assert sites == [[1_133_067], [1_133_067]]
    both = (measured_sets(some, np.random.default_rng(0)) for some in (fetched, coolers))
    for one, other in zip(*both, strict=True):
        assert [b.split for b in one.blocks] == [b.split for b in other.blocks]
        origin_bp = 91_566_000 if one.name == "runx1" else 0
        assert one.blocks[0].start == other.blocks[0].start + origin_bp
        totals = []
        for binned in one.binned[0], other.binned[0]:
            window = BinRange(binned.chroms[0], 100, 100 + binned.n_bins)
            totals.append({each.name: binned.totals(each, window) for each in binned.libraries})
        assert totals[0] == totals[1]


def test_each_file_is_sought_below_its_published_folder(data, monkeypatch):
    sought = []
    monkeypatch.setattr(
        downloads, "_fetch", lambda name, homes, *_: sought.append(f"{homes[0]}/{name}") or name
    )
    monkeypatch.setattr(downloads, "_RUNX1", ("Individual_raw_matrices",))
    monkeypatch.setattr(downloads, "_RAD21", ("extdata",))
    for name in downloads.MEASURED_SETS:
        downloads.measured_set(name, None)
    published = pd.read_csv(data / "measured/originals/addresses.tsv", sep="\t")["address"]
    ends = published.str.extract("((?:Individual_raw_matrices|extdata)/.*)")[0]
    assert sorted(sought) == sorted(ends)
