"""A call that is heard while it runs: its items, its progress and its logs."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator
from typing import Any

from . import _jobs, _loops
from ._callbacks import current
from ._native import Handle, Job, Outcome
from ._types import CallOptions, Progress

OnProgress = Callable[[Progress], object]
OnLog = Callable[[dict[str, str]], object]


class Stream:
    """The items of one call, for `for` or `async for`. The call begins with the loop, and leaving the loop cancels it.

    A failure is raised after the items that came before it.
    """

    outcome: Outcome[Any]
    """The rest of its output and its receipt, once the loop has ended."""

    def __init__(
        self,
        target: Handle,
        call: tuple[str, object, CallOptions],
        has_items: bool,
        on_progress: OnProgress | None,
        on_log: OnLog | None,
    ) -> None:
        wanted = {"items": has_items, "progress": on_progress, "logs": on_log}
        names = [name for name, is_wanted in wanted.items() if is_wanted]
        self._handle: Handle = _jobs.run(target.request("follow", {"names": names}))[2]
        self._job: Job | None = self._handle.prepare_call(*call, current.get())
        self._listeners: dict[str, Callable[[Any], object] | None] = {"progress": on_progress, "log": on_log}

    def __iter__(self) -> Generator[Any, None, None]:
        running = asyncio.run_coroutine_threadsafe(_loops.run(self._begin()), _loops.background.start())
        try:
            while isinstance(update := _jobs.run(self._next()), Outcome) or self._tell(update[0]):
                if isinstance(update, Outcome):
                    yield update.output
            self.outcome = running.result()
        finally:
            running.cancel()
            self._handle.close()

    async def __aiter__(self) -> AsyncGenerator[Any, None]:
        running = asyncio.ensure_future(_loops.run(self._begin()))
        try:
            while isinstance(update := await _loops.run(self._next()), Outcome) or self._tell(update[0]):
                if isinstance(update, Outcome):
                    yield update.output
            self.outcome = await running
        finally:
            if not running.cancel() and not running.cancelled():
                # Nobody is left to hear of it.
                running.exception()
            self._handle.close()

    def _begin(self) -> Job:
        job, self._job = self._job, None
        if job is None:
            raise RuntimeError("a stream can be read only once")
        return job

    def _next(self) -> Job:
        return self._handle.request("next", {})

    def _tell(self, update: dict[str, Any] | None) -> bool:
        """Returns whether more may come."""
        for kind, value in (update or {}).items():
            if listener := self._listeners[kind]:
                listener(value)
        return update is not None
