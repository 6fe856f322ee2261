"""Write a bundle, and open one."""

from pathlib import Path

from msgspec import Struct

from hookproof.engine.runner import Run
from hookproof.evidence import bag, signing
from hookproof.evidence.audit import audit
from hookproof.evidence.contents import files_of, run_of
from hookproof.util.files import read_bytes, refuse_to_replace, write_atomically


class Bundle(Struct, frozen=True):
    run: Run
    sha256: str
    gaps: list[str]  # how the run is incomplete, or at odds with itself
    signer: str | None = None


def make_way(path: Path, signed: bool) -> None:
    """Raise unless the bundle and its signature would replace only their like."""
    refuse_to_replace(path, "hookproof bundle", bag.starts_as_ours)
    if signed:
        refuse_to_replace(signing.signature_of(path), "signature", signing.is_a_signature)


def write_bundle(run: Run, path: Path, key: Path | None) -> str:
    """Give the SHA-256 of the ZIP."""
    from hookproof.reports.html import html_report

    files = files_of(run)
    # A file cannot hold its own hash, so the report inside shows that of the results.
    page = html_report([(run, bag.digest(files["results.jsonl"]), list(audit(run)))], hash_of="results.jsonl")
    data = bag.pack({**files, "report.html": page.encode()})
    write_atomically(path, data)
    if key is not None:
        write_atomically(signing.signature_of(path), signing.sign(data, key))
    return bag.digest(data)


def open_bundle(path: Path, signers: Path | None = None) -> Bundle:
    """Raises DamagedError for a bundle that was changed, and HookproofError for a file that is none."""
    data = read_bytes(path, bag.MOST_BYTES)
    run = run_of(bag.unpack(data, path), path)
    signer = signing.signer(data, signing.signature_of(path), signers) if signers else None
    return Bundle(run, bag.digest(data), list(audit(run)), signer)
