"""Every download here goes to a server of the test's own, on loopback."""

import gzip
import hashlib
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import contactbench as cb
from contactbench.errors import DownloadError
from contactbench.harness import downloads
from contactbench.harness.predictor import find_predictor
from contactbench.harness.settings import resolve

CHR20 = gzip.compress(b">chr20\n" + b"ACGT" * 1000 + b"\n")
MD5_SUMS = "".join(
    f"{hashlib.md5(CHR20).hexdigest()}  chr{k}.fa.gz\n" for k in [*range(1, 23), *"XY"]
)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(name := self.path.lstrip("/"))
        if name not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.files[name]) + (name == self.server.cut))
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {"md5sum.txt": MD5_SUMS.encode(), "chr20.fa.gz": CHR20}
        server.asked, server.cut = [], None
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("CONTACTBENCH_MIRROR", server.url)
        monkeypatch.setenv("CONTACTBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_file_is_fetched_once_and_again_if_it_rots(mirror):
    (path,) = downloads.hg38(["20"], mirror.url)
    assert downloads.hg38(["chr20"], mirror.url) == [path]
    assert mirror.asked == ["md5sum.txt", "chr20.fa.gz"]
    path.write_bytes(CHR20[:-1])
    assert downloads.hg38(["chr20"], mirror.url)[0].read_bytes() == CHR20


@pytest.mark.parametrize(
    ("fault", "message"),
    [("absent", "HTTP status 404"), ("cut", "cut off"), ("page", "not the right file")],
)
def test_a_bad_download_is_named_and_not_kept(mirror, tmp_path, fault, message):
    if fault == "absent":
        del mirror.files["chr20.fa.gz"]
    elif fault == "cut":
        mirror.cut = "chr20.fa.gz"
    else:
        mirror.files["chr20.fa.gz"] = b"<html>Please sign in</html>"
    with pytest.raises(DownloadError, match=f"chr20.fa.gz.*{message}.*--genome"):
        downloads.hg38(["chr20"], mirror.url)
    assert not list((tmp_path / "cache/downloads").glob("*chr20*"))


def test_weights_that_give_another_answer_are_not_akitas(mirror, random_weights):
    mirror.files["model_best.h5"] = random_weights.read_bytes()
    with pytest.raises(DownloadError, match=r"model_best\.h5.*not the right file"):
        find_predictor(resolve({"genome": "simulated"}))


def test_the_quick_preset_runs_on_downloaded_files(mirror, data, sample_genome, tmp_path):
    fasta = gzip.compress(f">chr20\n{sample_genome.text('chr20', 0, 2_000_000)}\n".encode(), 1)
    mirror.files = {
        "chr20.fa.gz": fasta,
        "md5sum.txt": f"{MD5_SUMS}{hashlib.md5(fasta).hexdigest()}  chr20.fa.gz\n".encode(),
        "model_best.h5": (data / "akita/model_best.h5").read_bytes(),
        "hg38-blacklist.v2.bed.gz": (data / "genome/hg38-blacklist.v2.bed.gz").read_bytes(),
    }
    cb.generate(tmp_path / "run", preset="quick", chroms="chr20", per_kind=1, frame="shifted")
    with cb.open_pairs(cb.predict(tmp_path / "run", tmp_path / "run", workers=1)) as pairs:
        assert (pairs.provenance["model"], pairs.provenance["genome"]) == ("Akita", "hg38 chr20")
    assert sorted(mirror.asked) == sorted(mirror.files)


@pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")
@pytest.mark.slow
def test_only_a_bare_make_benchmark_falls_back_to_offline(mirror, tmp_path):
    (clone := tmp_path / "a clone").mkdir()
    shutil.copy(Path(__file__).parents[2] / "Makefile", clone)
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}

    def make(*variables):
        # Too many pairs, so that the offline run ends as soon as it has shown that it started.
        command = ["make", "benchmark", f"BIN={Path(sys.executable).parent}", "-o", ".venv/core"]
        command += ["ARGS=--per-kind 99999", *variables]
        return subprocess.run(
            command, cwd=clone, env=environment, capture_output=True, text=True
        ).stderr

    named, bare = make("PRESET=quick"), make()
    assert "could not fetch chr21.fa.gz" in named
    assert "offline" not in named
    assert bare.index("could not fetch chr21.fa.gz") < bare.index("Unpacking simulated genome")
