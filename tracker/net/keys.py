"""CURVE keys, in ZeroMQ's certificate files."""

import os
from pathlib import Path

import zmq.auth
from zmq.utils import z85

from tracker.errors import BadInput

_KEY_LENGTH = 40


def create_keys(stem: Path) -> tuple[Path, Path]:
    """Write STEM.key and STEM.key_secret, which only its owner can read."""
    public, secret = Path(f"{stem}.key"), Path(f"{stem}.key_secret")
    if public.exists() or secret.exists():
        raise BadInput(f"{stem} already has keys; choose another name, or delete them first")
    os.close(os.open(secret, os.O_CREAT | os.O_EXCL, 0o600))
    zmq.auth.create_certificates(stem.parent, stem.name)
    return public, secret


def public_key(key: str | Path) -> bytes:
    """Return a public key that is given as its 40 characters or as its file."""
    return os.fsencode(key) if _is_key(os.fsencode(key)) and not Path(key).is_file() else _load(key)[0]


def key_pair(path: str | Path) -> tuple[bytes, bytes]:
    """Return the public and the secret key of a .key_secret file."""
    public, secret = _load(path)
    if not secret or not _is_key(secret):
        raise BadInput(f"{path} holds no secret key; give the .key_secret file that 'facewire keygen' made")
    return public, secret


def _load(path: str | Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = zmq.auth.load_certificate(path)
    except OSError, ValueError:
        public = secret = b""
    if not _is_key(public):
        raise BadInput(f"cannot read a key from {path}; check the path, or make one with 'facewire keygen'")
    return public, secret


def _is_key(text: bytes) -> bool:
    return len(text) == _KEY_LENGTH and set(text) <= set(z85.Z85CHARS) and not text.endswith(b".key")
