"""What plugins and sessions have in common."""

from typing import Any, Self, Unpack

from . import _jobs, _loops
from ._callbacks import Callback, current
from ._native import Handle, Outcome
from ._streams import OnLog, OnProgress, Stream
from ._types import CallOptions


class Target:
    def __init__(self, handle: Handle, callbacks: list[Callback]) -> None:
        self._handle = handle
        # The host's functions must outlive the `Host` object.
        self._callbacks = callbacks

    def call(
        self,
        operation: str,
        input: object = None,
        *,
        on_progress: OnProgress | None = None,
        on_log: OnLog | None = None,
        **options: Unpack[CallOptions],
    ) -> Outcome[Any]:
        """Runs an operation on this thread, without the GIL. `input` is keyed by parameter name.

        With a listener it runs on Witcell's threads, and this one calls the listener.
        """
        if on_progress or on_log:
            heard = Stream(self._handle, (operation, input, options), False, on_progress, on_log)
            next(iter(heard), None)
            return heard.outcome
        step = self._handle.call(operation, input, options, current.get())
        return step if isinstance(step, Outcome) else _jobs.run(step)

    async def call_async(
        self,
        operation: str,
        input: object = None,
        *,
        on_progress: OnProgress | None = None,
        on_log: OnLog | None = None,
        **options: Unpack[CallOptions],
    ) -> Outcome[Any]:
        """Runs an operation on Witcell's threads. Cancelling the task stops the guest."""
        if on_progress or on_log:
            heard = Stream(self._handle, (operation, input, options), False, on_progress, on_log)
            await anext(aiter(heard), None)
            return heard.outcome
        outcome: Outcome[Any] = await _loops.run(self._handle.prepare_call(operation, input, options, current.get()))
        return outcome

    def stream(
        self,
        operation: str,
        input: object = None,
        *,
        on_progress: OnProgress | None = None,
        on_log: OnLog | None = None,
        **options: Unpack[CallOptions],
    ) -> Stream:
        """The items of an operation that returns a stream, as they come."""
        return Stream(self._handle, (operation, input, options), True, on_progress, on_log)

    def close(self) -> None:
        """Cancels its calls and lets go of it, without waiting for the garbage collector."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
