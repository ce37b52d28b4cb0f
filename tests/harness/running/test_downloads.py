"""Every download here goes to a server of the test's own, on loopback."""

import base64
import gzip
import hashlib
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import contactbench as cb
from contactbench.errors import DownloadError
from contactbench.harness.cli import main
from contactbench.harness.predict.predictor import find_predictor
from contactbench.harness.running import downloads, transfer
from contactbench.harness.running.console import without_password
from contactbench.harness.running.settings import resolve

CHR20 = gzip.compress(b">chr20\n" + b"ACGT" * 200_000 + b"\n", compresslevel=0)
CUT_BYTES = 100_000
MD5_SUMS = "".join(
    f"{hashlib.md5(CHR20).hexdigest()}  chr{k}.fa.gz\n" for k in [*range(1, 23), *"XY"]
)


class Mirror(BaseHTTPRequestHandler):
    """Serves `server.files`. Each request for chr20 first uses up one of `server.faults`."""

    def do_GET(self):
        server = self.server
        server.asked.append(name := self.path.lstrip("/"))
        server.login = self.headers["Authorization"]
        fault = server.faults.pop(0) if server.faults and "chr20" in name else None
        if name not in server.files or isinstance(fault, int):
            return self.send_error(fault or 404)
        if fault == "hang up":
            return
        wanted = self.headers["Range"] if server.takes_ranges else None
        content = server.files[name][int(wanted[len("bytes=") : -1]) if wanted else 0 :]
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", len(content))
        self.end_headers()
        server.sent_bytes += len(sent := content[:CUT_BYTES] if fault else content)
        self.wfile.write(sent)
        if fault == "stall":
            self.rfile.read()  # until the client gives up

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {"md5sum.txt": MD5_SUMS.encode(), "chr20.fa.gz": CHR20}
        server.asked, server.faults, server.takes_ranges, server.sent_bytes = [], [], True, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("CONTACTBENCH_MIRROR", server.url)
        monkeypatch.setenv("CONTACTBENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transfer, "_RETRY", transfer._RETRY.new(backoff_factor=0.01))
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
    [
        ("absent", "HTTP status 404"),
        ("cut", "cut off"),
        ("busy", "HTTP status 503"),
        ("page", "not the right file"),
    ],
)
def test_a_bad_download_is_named_and_not_kept(mirror, tmp_path, fault, message):
    if fault == "absent":
        del mirror.files["chr20.fa.gz"]
    elif fault == "cut":
        mirror.faults, mirror.takes_ranges = ["cut"] * 99, False
    elif fault == "busy":
        mirror.faults = [503] * 99
    else:
        mirror.files["chr20.fa.gz"] = b"<html>Please sign in</html>"
    with pytest.raises(DownloadError, match=f"chr20.fa.gz.*{message}.*--genome"):
        downloads.hg38(["chr20"], mirror.url)
    assert not list((tmp_path / "cache/downloads").glob("*chr20*"))


@pytest.fixture
def closed_port():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.parametrize("takes_ranges", [True, False])
@pytest.mark.parametrize(
    "faults",
    [[503], [429, 502, 500], ["hang up"], ["cut"], ["stall"], ["cut", 503, "cut"]],
    ids=str,
)
def test_a_passing_fault_is_outlasted(mirror, monkeypatch, faults, takes_ranges):
    if "stall" in faults:
        monkeypatch.setattr(transfer, "_TIMEOUTS_S", (4, 0.3))
    mirror.faults, mirror.takes_ranges = list(faults), takes_ranges
    assert downloads.hg38(["chr20"], mirror.url)[0].read_bytes() == CHR20
    assert mirror.asked.count("chr20.fa.gz") == len(faults) + 1


def test_a_download_that_is_always_cut_goes_on_from_where_it_was(mirror):
    mirror.faults = ["cut"] * 99
    assert downloads.hg38(["chr20"], mirror.url)[0].read_bytes() == CHR20
    assert mirror.sent_bytes < 2 * len(CHR20)


def test_each_retry_waits_longer(mirror, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits_s := []).append)
    mirror.faults = [503] * 4
    downloads.hg38(["chr20"], mirror.url)
    assert waits_s == [0.02, 0.04, 0.08]


def test_the_second_address_stands_in_for_the_first(mirror, closed_port, monkeypatch):
    monkeypatch.setattr(downloads, "_UCSC", (f"http://127.0.0.1:{closed_port}", mirror.url))
    assert downloads.hg38(["chr20"], None)[0].read_bytes() == CHR20


def test_being_offline_is_found_without_waiting(mirror, closed_port, monkeypatch):
    monkeypatch.setattr(time, "sleep", (waits_s := []).append)
    with pytest.raises(DownloadError, match="no answer"):
        downloads.hg38(["chr20"], f"http://127.0.0.1:{closed_port}")
    assert waits_s == []


@given(st.text(), st.text(), st.sampled_from(["", "https://"]))
def test_no_part_of_a_password_is_shown(user, password, scheme):
    assert without_password(f"{scheme}u.{user}:{password}@host/a") == f"{scheme}***@host/a"


def test_a_password_reaches_its_server_and_nothing_else(mirror, tmp_path, capsys):
    mirror.files["chr20.fa.gz"] = fasta = gzip.compress(b">chr20\n" + b"ACGT" * 600_000)
    mirror.files["md5sum.txt"] += f"{hashlib.md5(fasta).hexdigest()}  chr20.fa.gz\n".encode()
    options = {"genome": "hg38", "chroms": "chr20", "model": "extrusion", "per_kind": 1}
    address = mirror.url.replace("//", "//me:sesame@")
    cb.generate(tmp_path / "run", kinds="random_deletion", mirror=address, **options)
    assert mirror.login == f"Basic {base64.b64encode(b'me:sesame').decode()}"
    said = capsys.readouterr().err
    assert "Fetching http://***@127.0.0.1" in said and "sesame" not in said
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert files and not [file for file in files if b"sesame" in file.read_bytes()]


@pytest.mark.parametrize("place", ["mirror", "proxy", "scheduler"])
@pytest.mark.parametrize("form", ["http://me:sesame@{}", "tcp://me:sesame@{}", "me:sesame@{}"])
def test_no_error_quotes_a_password(mirror, closed_port, monkeypatch, capsys, place, form):
    server = f"127.0.0.1:{closed_port}"
    address = form.format(server)
    with pytest.raises(cb.InputError) as caught:
        if place == "scheduler":
            list(cb.Workers(scheduler=address).map(abs, [1]))
        elif place == "proxy":
            monkeypatch.setenv("http_proxy", address)
            monkeypatch.setenv("no_proxy", "none")
            downloads.hg38_blacklist(f"http://{server}")
        else:
            downloads.hg38_blacklist(address)
    assert "sesame" not in "".join(traceback.format_exception(caught.value))
    assert "sesame" not in capsys.readouterr().err


def test_a_misplaced_address_is_not_quoted_with_its_password(capsys):
    with pytest.raises(SystemExit):
        main(["http://me:sesame@127.0.0.1"])
    said = capsys.readouterr().err
    assert "***@127.0.0.1" in said and "sesame" not in said


def test_weights_that_give_another_answer_are_not_akitas(mirror, random_weights):
    mirror.files["model_best.h5"] = random_weights.read_bytes()
    with pytest.raises(DownloadError, match=r"model_best\.h5.*not the right file"):
        find_predictor(resolve({"genome": "simulated"}))


@pytest.mark.slow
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
    shutil.copy(Path(__file__).parents[3] / "Makefile", clone)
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
