"""JSON values by key. Needs `storage.kv`."""

from collections.abc import Iterator, Mapping
from typing import Any

from wit_world.imports import storage as host

from ._host import ask, decode, encode


def get(key: str, default: Any = None) -> Any:
    return decode(ask(host.get, key), default)


def set(key: str, value: object) -> None:
    """Returns once the value is durable."""
    ask(host.set, key, encode(value))


def delete(key: str) -> None:
    ask(host.delete, key)


def keys(prefix: str = "") -> Iterator[str]:
    after: str | None = None
    while page := ask(host.keys, prefix, after, 1000):
        yield from page
        after = page[-1]


def scan(prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The same keys, each with its value."""
    after: str | None = None
    while page := ask(host.scan, prefix, after, 1000):
        yield from ((key, decode(value)) for key, value in page)
        after = page[-1][0]


def batch(writes: Mapping[str, object], expect: Mapping[str, object] | None = None) -> bool:
    """Makes all the writes at once if `expect` holds, and returns whether it did. `None` stands for no value."""
    expected, written = (
        [(key, None if value is None else encode(value)) for key, value in entries.items()]
        for entries in (expect or {}, writes)
    )
    return ask(host.batch, expected, written)


def usage() -> host.Totals:
    return ask(host.usage)
