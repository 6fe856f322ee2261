"""Write a bundle, and open one."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.engine.runner import Run
from hookproof.evidence import bag, signing
from hookproof.evidence.contents import about_in, files_of, run_of
from hookproof.evidence.entries import decoded, pretty
from hookproof.evidence.grounds import verdict_on
from hookproof.evidence.statement import follows, statement
from hookproof.reports.verdict import RunVerdict
from hookproof.suites.suite import Suite
from hookproof.util.files import read_bytes, refuse_to_replace, write_atomically

# A bundle has the same bytes whether or not it is signed.
_SEEN_FROM_INSIDE = "unsigned, unless a .sig file lies beside the bundle; `hookproof verify` checks that"


class Bundle(Struct, frozen=True):
    verdict: RunVerdict
    maker: str  # the version of hookproof
    format: int


def make_way(path: Path, signed: bool) -> None:
    """Raise unless the bundle and its signature would replace only their like."""
    refuse_to_replace(path, "hookproof bundle", bag.starts_as_ours)
    if signed:
        refuse_to_replace(signing.signature_of(path), "signature", signing.is_a_signature)


def write_bundle(run: Run, path: Path, key: Path | None) -> RunVerdict:
    from hookproof.reports.html import html_report

    files = files_of(run)
    # A file cannot hold its own hash, so the report inside shows that of the results.
    verdict = verdict_on(run, bag.digest(files["results.jsonl"]), _SEEN_FROM_INSIDE)
    files["statement.json"] = pretty(statement(verdict))
    files["report.html"] = html_report([verdict], hash_of="results.jsonl").encode()

    data = bag.pack(files)
    write_atomically(path, data)
    if key is not None:
        write_atomically(signing.signature_of(path), signing.sign(data, key))
    return replace(verdict, sha256=bag.digest(data))


def open_bundle(path: Path, signers: Path | None = None, wanted: Sequence[Suite] = ()) -> Bundle:
    """Raises DamagedError for a bundle that was changed, and HookproofError for a file that is none."""
    data = read_bytes(path, bag.MOST_BYTES)
    files = bag.unpack(data, path)
    about = about_in(files, path)
    verdict = verdict_on(run_of(about, files), bag.digest(data), _signature(path, data, signers), wanted)
    if not follows(decoded(files, "statement.json", dict), verdict, about.format):
        raise bag.DamagedError(
            "statement.json does not follow from the sources, cases and results", *verdict.problems
        )
    return Bundle(verdict, about.hookproof, about.format)


def _signature(path: Path, data: bytes, signers: Path | None) -> str:
    signature = signing.signature_of(path)
    if signers:
        return f"signed by {signing.signer(data, signature, signers)}"
    if signature.is_file():
        return "as good as unsigned: it has a signature, which only --signers checks"
    return "unsigned: anyone may have written it"
