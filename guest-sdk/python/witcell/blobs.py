"""Stored bytes. Needs `storage.blob`. A blob is named by its id or its ref."""

from collections.abc import Iterator

from wit_world.imports import blobs as host
from wit_world.imports.blobs import Blob, lent

from ._host import HostError, ask

__all__ = ["Blob", "chunks", "delete", "lent", "list_all", "put", "read", "resolve"]

_CHUNK = 1 << 20


def put(data: bytes, media_type: str | None = None, filename: str | None = None) -> Blob:
    upload = ask(host.begin, media_type, filename)
    try:
        for start in range(0, len(data), _CHUNK):
            ask(host.chunk, upload, data[start : start + _CHUNK])
    except HostError:
        ask(host.abort, upload)
        raise
    return ask(host.commit, upload)


def chunks(blob: str, offset: int = 0) -> Iterator[bytes]:
    while chunk := ask(host.read, blob, offset, _CHUNK):
        yield chunk
        offset += len(chunk)


def read(blob: str) -> bytes:
    return b"".join(chunks(blob))


def resolve(blob: str) -> Blob:
    return ask(host.resolve, blob)


def delete(blob: str) -> None:
    ask(host.delete, blob)


def list_all() -> list[Blob]:
    return ask(host.list)
