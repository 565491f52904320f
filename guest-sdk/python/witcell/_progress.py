"""How far the running call has come."""

from wit_world.imports import progress as host


def progress(done: int, total: int | None = None, message: str = "") -> None:
    """`done` and `total` are in any one unit. The caller hears of at most 20 reports in a second, and of the last."""
    host.report(done, total, message)
