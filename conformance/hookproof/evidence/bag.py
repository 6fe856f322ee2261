"""Pack files into a BagIt 1.0 bag (RFC 8493) in a ZIP, and unpack one that is not trusted."""

import hashlib
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping

from hookproof import __version__
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB

MOST_BYTES = 512 * MIB
MOST_FILES = 50_000
_MANIFEST, _TAG_MANIFEST = "manifest-sha256.txt", "tagmanifest-sha256.txt"
_TAG_FILES = ("bag-info.txt", "bagit.txt", _MANIFEST)
_AGENT = "Bag-Software-Agent: hookproof"
# BagIt, sha256sum and unzip each treat one of these characters specially.
_AWKWARD = re.compile(r"[\x00-\x1f\x7f%\\\ud800-\udfff]")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError, OverflowError)


class DamagedError(Exception):
    """The file is a bundle, but not as it was written. The arguments say how."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def pack(payload: Mapping[str, bytes]) -> bytes:
    files = {f"data/{name}": data for name, data in payload.items()}
    if unsafe := [name for name in files if _is_unsafe(name)]:
        raise HookproofError(f"{unsafe[0]}: a bundle cannot hold a name with a control character, % or \\")
    size = sum(map(len, files.values()))
    if len(files) > MOST_FILES - 4 or size > MOST_BYTES * 0.9:
        raise HookproofError(f"a bundle holds at most {MOST_FILES:,} files and {MOST_BYTES // MIB} MiB")
    tags = {
        "bag-info.txt": f"{_AGENT} {__version__}\nPayload-Oxum: {size}.{len(files)}\n".encode(),
        "bagit.txt": b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n",
        _MANIFEST: _manifest(files),
    }
    return _zip({**files, **tags, _TAG_MANIFEST: _manifest(tags)})


def starts_as_ours(data: bytes) -> bool:
    """The first entry is stored, so a bundle that has lost its end is still known by its start."""
    return data.startswith(b"PK") and _AGENT.encode() in data[:200]


def unpack(data: bytes, origin: object) -> dict[str, bytes]:
    """The payload of an undamaged bag."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except _ZIP_ERRORS:
        if starts_as_ours(data):
            raise DamagedError("it is cut off, or the ZIP's table of contents is damaged") from None
        raise HookproofError(f"{origin}: not a hookproof bundle: it is no ZIP file") from None
    if not starts_as_ours(data) and not {"data/run.json", "data/results.jsonl"} & set(archive.namelist()):
        raise HookproofError(f"{origin}: not a hookproof bundle: it has no data/run.json")
    files = _read(archive)
    payload = {name: files[name] for name in files if name.startswith("data/")}
    tags = {name: files[name] for name in files.keys() - payload.keys() - {_TAG_MANIFEST}}
    problems = [f"{name} is missing" for name in _TAG_FILES if name not in tags]
    problems += [*_compare(files, _MANIFEST, payload), *_compare(files, _TAG_MANIFEST, tags)]
    problems += [f"{name} is extra" for name in sorted(tags) if name not in _TAG_FILES]
    if not problems and _zip(files) != data:
        problems.append("its files match their hashes, but the ZIP around them was changed or packed again")
    if problems:
        raise DamagedError(*dict.fromkeys(problems))
    return {name.removeprefix("data/"): content for name, content in payload.items()}


def _manifest(files: Mapping[str, bytes]) -> bytes:
    return "".join(f"{digest(files[name])}  {name}\n" for name in sorted(files)).encode()


def _zip(files: Mapping[str, bytes]) -> bytes:
    """Sorted, with fixed times and modes, and stored, because builds of zlib compress differently."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, files[name])
    return buffer.getvalue()


def _is_unsafe(name: str) -> bool:
    return bool(_AWKWARD.search(name) or {"", ".", ".."} & set(name.split("/")))


def _read(archive: zipfile.ZipFile) -> dict[str, bytes]:
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    if len(entries) > MOST_FILES or sum(entry.file_size for entry in entries) > MOST_BYTES:
        raise DamagedError(f"it claims more than {MOST_FILES:,} files or {MOST_BYTES // MIB} MiB")
    names = Counter(entry.filename for entry in entries)
    problems = [f"{name} is there {times} times" for name, times in names.items() if times > 1]
    problems += [f"{name} is no safe name" for name in names if _is_unsafe(name)]
    files = {}
    for entry in entries:
        try:
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError  # the other methods cannot be unpacked in bounded memory
            with archive.open(entry) as stream:
                files[entry.filename] = stream.read(entry.file_size + 1)
        except _ZIP_ERRORS:
            problems.append(f"{entry.filename} was changed: it cannot be unpacked")
    if problems:
        raise DamagedError(*problems)
    return files


def _compare(bag: Mapping[str, bytes], manifest: str, files: Mapping[str, bytes]) -> Iterator[str]:
    if manifest not in bag:
        yield f"{manifest} is missing"
        return
    listed = {line[66:]: line[:64] for line in bag[manifest].decode(errors="replace").split("\n") if line}
    yield from (f"{name} is missing" for name in sorted(listed.keys() - files.keys()))
    yield from (f"{name} is extra" for name in sorted(files.keys() - listed.keys()))
    for name in sorted(listed.keys() & files.keys()):
        if digest(files[name]) != listed[name]:
            yield f"{name} was changed: its hash is not the manifest's"
