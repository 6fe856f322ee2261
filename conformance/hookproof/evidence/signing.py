"""Detached signatures, through `ssh-keygen -Y`."""

import subprocess
from pathlib import Path

from hookproof.evidence.bag import DamagedError
from hookproof.util.errors import HookproofError

NAMESPACE = "hookproof"


def signature_of(bundle: Path) -> Path:
    return bundle.with_name(f"{bundle.name}.sig")


def is_a_signature(data: bytes) -> bool:
    return data.startswith(b"-----BEGIN SSH SIGNATURE-----")


def sign(data: bytes, key: Path) -> bytes:
    done = _ssh_keygen("sign", "-f", key, "-n", NAMESPACE, data=data)
    if done.returncode != 0:
        raise HookproofError(f"{key}: the bundle is written, but not signed: {_said(done.stderr)}")
    return done.stdout


def signer(data: bytes, signature: Path, signers: Path) -> str:
    """Which of the allowed signers signed this."""
    if not signature.is_file():
        raise DamagedError(f"it is not signed: there is no {signature}")
    found = _ssh_keygen("find-principals", "-f", signers, "-s", signature)
    if found.returncode != 0 and f"{signers}:".encode() in found.stderr:  # it names a faulty line
        form = "each line must be a name and a public key, such as `me@example.org ssh-ed25519 AAAA…`"
        raise HookproofError(f"{signers} is no allowed-signers file: {form}")
    if found.returncode != 0:
        raise DamagedError(f"{signature} is not by anyone in {signers}: {_said(found.stderr)}")
    for name in found.stdout.decode(errors="replace").splitlines():
        arguments = ("-f", signers, "-I", name, "-n", NAMESPACE, "-s", signature)
        if _ssh_keygen("verify", *arguments, data=data).returncode == 0:
            return name
    raise DamagedError(f"{signature} is not a signature of this bundle")


def _ssh_keygen(*arguments: str | Path, data: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["ssh-keygen", "-Y", *arguments], input=data, capture_output=True, check=False)
    except FileNotFoundError:
        raise HookproofError("signatures need ssh-keygen, from OpenSSH 8.2 or later") from None


def _said(stderr: bytes) -> str:
    return " ".join(stderr.decode(errors="replace").split())
