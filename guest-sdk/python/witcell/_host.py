"""JSON and errors on their way to and from the host."""

import json
from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from componentize_py_types import Err
from wit_world.imports.types import Error, Json

Arguments = TypeVarTuple("Arguments")
Result = TypeVar("Result")


class HostError(Exception):
    """Why the host refused or failed a request. Branch on `code`, never on `message`."""

    def __init__(self, error: Error) -> None:
        super().__init__(f"{error.code}: {error.message}")
        self.code: str = error.code
        self.message: str = error.message
        self.retryable: bool = error.retryable
        self.details: Any = decode(error.details)


def ask(function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    try:
        return function(*arguments)
    except Err as refusal:
        raise HostError(refusal.value) from None


def encode(value: object) -> Json:
    return Json(json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":")))


def decode(value: Json | None, default: Any = None) -> Any:
    return default if value is None else json.loads(value.json_text)
