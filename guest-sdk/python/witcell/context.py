"""The session of the current call. One instance may serve several, so ask in each call."""

from typing import Any

from wit_world.imports import context as host
from wit_world.imports.context import caller, granted_permissions, instance_id, plugin_id, tenant_id, user_id

from ._host import decode

__all__ = ["caller", "config", "granted_permissions", "instance_id", "plugin_id", "tenant_id", "user_id"]


def config(key: str) -> Any:
    """The value of a key of the manifest's `[config]`."""
    return decode(host.config(key))
