"""Getting one file over HTTP, from a server that may be busy, slow or cut off."""

from http import HTTPStatus
from pathlib import Path

import requests
from requests.adapters import HTTPAdapter
from urllib3 import Retry
from urllib3.exceptions import MaxRetryError

from contactbench.errors import DownloadError
from contactbench.harness.running.console import progress

_TIMEOUTS_S = (4, 20)  # to connect, and between packets
_CHUNK_BYTES = 2**16
# A server that cannot be reached is not tried again, so that being offline is known in seconds.
_RETRY = Retry(
    total=5,
    connect=0,
    read=2,
    other=0,
    status_forcelist=(408, 429, 500, 502, 503, 504),
    backoff_factor=0.5,
    retry_after_max=60,
    raise_on_status=False,
)
_BREAKS = (requests.ConnectionError, requests.exceptions.ChunkedEncodingError)


def transfer(url: str, path: Path, label: str) -> None:
    """Write what is at `url` to the new file `path`, or raise a DownloadError that says why not.

    The libraries' own messages are left out, since they can quote a server's or proxy's password.
    """
    try:
        with requests.Session() as session:
            session.headers["Accept-Encoding"] = "identity"  # so that ranges count the file's bytes
            for scheme in ("http://", "https://"):
                session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
            _receive_whole(session, url, path, label)
    except MaxRetryError:
        raise DownloadError("the download was cut off again and again") from None
    except ValueError:
        raise DownloadError("this address, or the proxy's, is not a valid http(s) one") from None
    except requests.RequestException as error:
        if error.response is not None:
            raise DownloadError(f"HTTP status {error.response.status_code}") from None
        raise DownloadError(f"no answer, {type(error).__name__}") from None


def _receive_whole(session: requests.Session, url: str, path: Path, label: str) -> None:
    """Download a file, resuming after each break.

    urllib3's own retries end once an answer begins.
    """
    retry, most_bytes = _RETRY, 0
    while True:
        try:
            return _receive_rest(session, url, path, label)
        except _BREAKS:
            if not path.exists():
                raise
        if path.stat().st_size > most_bytes:  # only tries that get no further are counted
            retry, most_bytes = _RETRY, path.stat().st_size
        retry = retry.increment()
        retry.sleep()


def _receive_rest(session: requests.Session, url: str, path: Path, label: str) -> None:
    held_bytes = path.stat().st_size if path.exists() else 0
    headers = {"Range": f"bytes={held_bytes}-"} if held_bytes else {}
    with session.get(url, headers=headers, stream=True, timeout=_TIMEOUTS_S) as response:
        if held_bytes and response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # the break came after the last byte
        response.raise_for_status()
        if response.status_code != HTTPStatus.PARTIAL_CONTENT:
            held_bytes = 0  # this server can only start again
        total_mb = (held_bytes + int(response.headers.get("Content-Length", 0))) // 10**6
        shown_mb = held_bytes // 10**6
        with (
            path.open("ab" if held_bytes else "wb") as file,
            progress(f"{label}, MB", total_mb, shown_mb) as advance,
        ):
            for chunk in response.iter_content(_CHUNK_BYTES):
                file.write(chunk)
                if shown_mb < min(file.tell() // 10**6, total_mb):
                    shown_mb += 1
                    advance(1)
