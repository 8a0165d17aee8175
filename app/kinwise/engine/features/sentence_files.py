"""A sentence encoder's files: from the Hugging Face Hub or from a folder, and always the same bytes."""

import hashlib
import logging
import threading
from concurrent.futures import Future, wait
from dataclasses import dataclass
from pathlib import Path

from kinwise.engine.threads import checkpoint
from kinwise.errors import Conflict

log = logging.getLogger(__name__)

NETWORK, TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_POLL_SECONDS = 0.1


class EncoderUnavailable(Conflict):
    """This server cannot run a sentence encoder until its operator does what the detail says."""


@dataclass(frozen=True)
class Release:
    """One revision of a model, which reads at most `tokens` of a text. `digests` has each file's SHA-256."""

    repository: str
    revision: str
    width: int
    tokens: int
    digests: dict[str, str]


# Stored models hold only the name, so a release never changes. Other weights need another name.
RELEASES = {
    "all-MiniLM-L6-v2": Release(
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        width=384,
        tokens=256,
        digests={
            TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
            NETWORK: "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
        },
    )
}

_folder: Path | None = None
_downloads: dict[str, Future[dict[str, Path]]] = {}
_lock = threading.Lock()


def use_encoder_folder(folder: Path | None) -> None:
    """Read each encoder from the folder of its name in this one, and download nothing. None goes back to the hub."""
    global _folder
    _folder = folder


def verified_files(name: str) -> dict[str, Path]:
    """The path of each of the encoder's files. It may wait for a download, which a watcher can stop waiting for."""
    release, folder = RELEASES[name], _folder
    paths = _from_hub(name) if folder is None else {file: folder / name / file for file in release.digests}
    place = "the hub's cache" if folder is None else f"the folder {name!r} of KINWISE_ENCODER_DIR"
    command = _command(name, local=folder is not None)
    for file, path in paths.items():
        try:
            with path.open("rb") as content:
                digest = hashlib.file_digest(content, "sha256").hexdigest()
        except OSError as error:
            detail = f"The encoder's file {file!r} cannot be read in {place} ({error.strerror}). Run `{command}`."
            raise EncoderUnavailable(detail, code="encoder_not_downloaded", encoder=name) from error
        if digest != release.digests[file]:
            detail = (
                f"The encoder's file {file!r} in {place} is damaged, or of another revision: its SHA-256 differs. "
                f"On the server, run `{command} --force-download`."
            )
            raise EncoderUnavailable(detail, code="damaged_encoder", encoder=name)
    return paths


def _from_hub(name: str) -> dict[str, Path]:
    """A download cannot be interrupted, so it has a thread of its own, and all who want it wait for that one."""
    with _lock:
        if (download := _downloads.get(name)) is None or download.done():
            download = _downloads[name] = Future()
            threading.Thread(target=_download, args=[name, download], name="kinwise-download", daemon=True).start()
    while not wait([download], _POLL_SECONDS).done:
        checkpoint()
    if error := download.exception():
        raise EncoderUnavailable(
            f"The encoder {name!r} is not on the server, and cannot be downloaded from the Hugging Face Hub; the "
            f"server's log says why. Try again when it can reach the hub. Or run `{_command(name, local=True)}` on a "
            "machine that can, copy that folder over, and start the server with KINWISE_ENCODER_DIR set to it.",
            code="encoder_not_downloaded",
            encoder=name,
        ) from error
    return download.result()


def _download(name: str, download: Future[dict[str, Path]]) -> None:
    try:
        download.set_result({file: _cached_or_fetched(RELEASES[name], file) for file in RELEASES[name].digests})
    # The hub's client raises its own errors, those of its transports, and the disk's.
    except Exception as error:
        log.warning("The encoder %r cannot be downloaded: %r", name, error)
        download.set_exception(error)


def _cached_or_fetched(release: Release, file: str) -> Path:
    import huggingface_hub as hub

    if isinstance(path := hub.try_to_load_from_cache(release.repository, file, revision=release.revision), str):
        return Path(path)
    # With no network this fails at once, where the download itself would go on trying.
    hub.get_hf_file_metadata(hub.hf_hub_url(release.repository, file, revision=release.revision))
    log.info("Downloading %s of %s.", file, release.repository)
    return Path(hub.hf_hub_download(release.repository, file, revision=release.revision))


def _command(name: str, *, local: bool) -> str:
    release = RELEASES[name]
    command = f"hf download {release.repository} {' '.join(release.digests)} --revision {release.revision}"
    return f"{command} --local-dir $KINWISE_ENCODER_DIR/{name}" if local else command
