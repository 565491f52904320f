"""The host's Agent, and the events through which it asks."""

from collections.abc import Mapping
from typing import Any

from componentize_py_types import Ok
from wit_world.imports import agent as host
from wit_world.imports.agent import Picture, is_owner, version
from wit_world.imports.blobs import Blob
from wit_world.imports.types import Json

from ._host import ask, decode, encode

__all__ = ["EventHandler", "Picture", "capture", "is_owner", "publish", "trigger", "version"]

# The action whose handler is running. Empty tells the host that none is.
_action = ""


class EventHandler:
    """Derive the app's class `Handler` from this, in a world that includes `witcell:host/event-handler`."""

    def handle(self, name: str, payload: Any) -> None:
        """Ignore names that you do not know."""

    def on_event(self, name: str, payload: Json) -> None:
        global _action
        decoded = decode(payload)
        _action = decoded["action_id"] if name == "agent.custom" else ""
        try:
            self.handle(name, decoded)
        finally:
            _action = ""


def publish(snapshot: Mapping[str, object]) -> int:
    """Replaces the snapshot, which has an integer `version`. While an action is handled, it answers that."""
    return ask(host.publish, encode(snapshot), _action)


def trigger(message: str, capture_provider_id: str | None = None, picture: Picture | None = None) -> None:
    ask(host.trigger, message, capture_provider_id, picture)


def capture(provider_id: str, picture: Picture, capture_id: str | None = None) -> Blob:
    """`capture_id` is that of the `host.capture_requested` event that it answers."""
    return ask(host.capture, provider_id, capture_id, Ok(picture))
