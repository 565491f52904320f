"""What the workspace API has besides its operations. No call raises: each returns an envelope."""

from typing import Any, Literal, NotRequired, TypedDict

from wit_world.imports import workspace as host

from ._host import decode, encode


class Problem(TypedDict):
    code: Literal["permission_denied", "invalid_input", "not_found", "application_error"]
    message: str
    details: NotRequired[dict[str, Any]]


class Success(TypedDict):
    ok: Literal[True]
    result: Any
    operation: dict[str, Any]


class Failure(TypedDict):
    ok: Literal[False]
    error: Problem


Envelope = Success | Failure
Operations = list[dict[str, Any]]


def send(id: str, arguments: dict[str, object]) -> Envelope:
    """`...` stands for an argument that was not given."""
    given = {name: value for name, value in arguments.items() if value is not ...}
    envelope: Envelope = decode(host.call(id, encode(given)))
    return envelope


class Gate:
    def call(self, id: str, /, **arguments: object) -> Envelope:
        """Calls an operation by its id."""
        return send(id, arguments)

    def list(self) -> Any:
        """The granted operations with their schemas, as `{operations, domains}`."""
        return decode(host.list())

    def run_id(self) -> str | None:
        return host.run_id()

    def offered(self) -> Operations:
        """The operations that a runner may offer its model: none outside a run."""
        offered: Operations = decode(host.offered())
        return offered
