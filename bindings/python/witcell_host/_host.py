"""The host: it loads and installs plugins, keeps their data, and offers them functions."""

import contextlib
import copy
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack

from . import _loops
from ._callbacks import Callback, is_async
from ._jobs import Request, awaitable, blocking
from ._native import Handle
from ._operating import Operating, Path
from ._plugin import Plugin
from ._types import Accepting, Amount, Ask, AskedLimits, Bounds, Compiler, Error, Installation, Limits, Quotas, Role

F = TypeVar("F", bound=Callable[..., object])
# A plugin folder, a package or a bare component: its path, or its bytes.
Source = Path | bytes | bytearray | memoryview
# As for `--grant`, with the words "all" and "required". A `str` is not taken for its letters.
Grants = Sequence[str]


def _source(source: Source) -> dict[str, object]:
    return {"bytes": source} if isinstance(source, bytes | bytearray | memoryview) else {"path": os.fspath(source)}


class Host(Operating):
    """Without a `home` folder it writes nothing to disk. It can be used from any thread and any event loop."""

    def __init__(
        self,
        home: Path | None = None,
        *,
        settings: Path | None = None,
        keys: str | None = None,
        limits: Limits | None = None,
        ceilings: Limits | None = None,
        bounds: Bounds | None = None,
        quotas: Quotas | None = None,
        permissions: Sequence[str] = (),
        trusted_signers: Sequence[str] | None = None,
        allow_addresses: Sequence[str] = (),
        mounts: Mapping[str, Path] | None = None,
        env: Mapping[str, str] | None = None,
        store: str | None = None,
        blobs: str | None = None,
        cache: Path | None = None,
        compiler: Compiler | None = None,
        dedicated_threads: int | None = None,
        record: Amount | None = None,
        wasi_0_3: bool = False,
    ) -> None:
        # Not at the top, where `python -m witcell_host` would find its module imported already.
        from .__main__ import ARGUMENTS

        program = os.fspath((compiler or {}).get("program", sys.executable))
        child = {"args": ARGUMENTS, **(compiler or {}), "program": program}
        options = {
            "settings": None if settings is None else os.fspath(settings),
            "keys": keys,
            "home": None if home is None else os.fspath(home),
            "cache": None if cache is None else os.fspath(cache),
            "limits": limits,
            "ceilings": ceilings,
            "bounds": bounds,
            "quotas": quotas,
            "permissions": permissions,
            "trusted_signers": trusted_signers,
            "allow_addresses": allow_addresses,
            "mounts": {path: os.fspath(folder) for path, folder in (mounts or {}).items()},
            "env": env,
            "store": store,
            "blobs": blobs,
            "compiler": child,
            "dedicated_threads": dedicated_threads,
            "record": record,
            "wasi_0_3": wasi_0_3,
        }
        self._handle: Handle = Request(_loops.background.inbox.open_host(options), lambda *reply: reply[2]).wait()
        self._callbacks: list[Callback] = []

    def _view(self, method: str, params: object) -> Self:
        view = copy.copy(self)
        view._handle = Request(self._handle.request(method, params), lambda *reply: reply[2]).wait()
        return view

    def tenant(self, id: str) -> Self:
        """The same host, acting in another tenant. Tenants share compiled code and host functions, and no data."""
        return self._view("tenant", {"id": id})

    def for_member(self, role: Role) -> Self:
        """The same host, acting for a member. The role decides what may be installed and granted."""
        return self._view("for_member", {"role": role})

    def _define(self, name: str, permission: str | None, function: F, run: Callable[[Any, Any], object]) -> F:
        if not callable(function):
            raise TypeError(f"{name} needs a function")
        awaits = is_async(function)
        callback = Callback(run, lambda _: awaits)
        Request(self._handle.request("define", {"id": name, "permission": permission, "callback": callback.id})).wait()
        self._callbacks.append(callback)
        _loops.background.start()
        return function

    def function(self, name: str, *, permission: str | None = None) -> Callable[[F], F]:
        """Provides an import such as `acme:shop/customers#lookup`. Define it before you install a plugin that has it.

        The function gets a `Caller`, and then the WIT's parameters by name. It may be async. Their names and types are
        those that the component declares, so check them as you would any stranger's input.
        """

        def define(function: F) -> F:
            return self._define(name, permission, function, lambda caller, given: function(caller, **given))

        if not isinstance(name, str) or name.startswith("service:"):
            raise TypeError('write @host.function("acme:shop/customers#lookup"), or @host.service("acme.taxes")')
        return define

    def service(self, id: str, *, permission: str | None = None) -> Callable[[F], F]:
        """Provides a service. The function gets a `Caller`, the method and its params. `permission` defaults to `id`."""

        def define(function: F) -> F:
            return self._define(f"service:{id}", permission, function, lambda caller, given: function(caller, *given))

        if not isinstance(id, str):
            raise TypeError('write @host.service("acme.taxes")')
        return define

    def _opening(self, method: str, params: object) -> Request[Plugin]:
        return Request(
            self._handle.request(method, params), lambda it, _, handle: Plugin(handle, self._callbacks, **it)
        )

    def _load(
        self,
        source: Source,
        *,
        name: str | None = None,
        grants: Grants = (),
        config: Mapping[str, object] | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Request[Plugin]:
        """Loads a plugin without installing it. Its data is kept under its path, or for bytes their `name` or hash."""
        given = {"name": name, "grants": grants, "config": config, "secrets": secrets}
        return self._opening("load", _source(source) | given)

    def _plugin(self, id: str) -> Request[Plugin]:
        """An installed plugin. Revoking, disabling, upgrading or uninstalling expires it: ask for it again."""
        return self._opening("plugin", {"id": id})

    def _check(self, package: Source, **accepting: Unpack[Accepting]) -> Request[list[str]]:
        """Compiles a package and checks it against this host. Returns warnings."""
        return Request(self._handle.request("check", _source(package) | accepting))

    def _asks(self, package: Source) -> Request[list[Ask]]:
        """What installing or upgrading to this package would ask for, beyond the grants that carry over."""
        return Request(self._handle.request("asks", _source(package)))

    def _asked_limits(self, package: Source) -> Request[list[AskedLimits]]:
        """The limits that its workers ask for."""
        return Request(self._handle.request("asked_limits", _source(package)))

    def _install(
        self,
        package: Source,
        *,
        grants: Grants = (),
        config: Mapping[str, object] | None = None,
        secrets: Mapping[str, str] | None = None,
        **accepting: Unpack[Accepting],
    ) -> Request[Installation]:
        """Installs a folder or a package in this tenant. `grants` must cover its required permissions."""
        given = {"grants": grants, "config": config, "secrets": secrets}
        return Request(self._handle.request("install", _source(package) | given | accepting))

    def _upgrade(
        self,
        package: Source,
        *,
        grants: Grants = (),
        config: Mapping[str, object] | None = None,
        secrets: Mapping[str, str] | None = None,
        **accepting: Unpack[Accepting],
    ) -> Request[Installation]:
        """Replaces an installed plugin. It keeps its data, and the grants that the new version still declares."""
        given = {"grants": grants, "config": config, "secrets": secrets}
        return Request(self._handle.request("upgrade", _source(package) | given | accepting))

    def _rollback(self, id: str, version: str | None = None, *, grants: Grants = ()) -> Request[Installation]:
        """Goes back to a kept version, by default the latest. Running calls finish on theirs."""
        return Request(self._handle.request("rollback", {"id": id, "version": version, "grants": grants}))

    def _installation(self, id: str) -> Request[Installation | None]:
        """The installation with this id, if there is one."""
        return Request(self._handle.request("installation", {"id": id}))

    def _installations(self) -> Request[list[Installation]]:
        """The tenant's installations, in the order of their ids."""
        return Request(self._handle.request("installations", {}))

    def _grant(
        self,
        id: str,
        grants: Grants = (),
        *,
        config: Mapping[str, object] | None = None,
        secrets: Mapping[str, str] | None = None,
    ) -> Request[Installation]:
        """Adds grants, or sets config and secrets. Open sessions go on, and see the change."""
        return Request(
            self._handle.request("grant", {"id": id, "grants": grants, "config": config, "secrets": secrets})
        )

    def _revoke(self, id: str, grants: Grants) -> Request[Installation]:
        """Takes grants away, and expires the plugin."""
        return Request(self._handle.request("revoke", {"id": id, "grants": grants}))

    def _enable(self, id: str) -> Request[Installation]:
        """Lets a disabled plugin run again."""
        return Request(self._handle.request("enable", {"id": id}))

    def _disable(self, id: str) -> Request[Installation]:
        """Keeps a plugin from running. Its grants and data stay."""
        return Request(self._handle.request("disable", {"id": id}))

    def _uninstall(self, id: str) -> Request[None]:
        """Removes a plugin with its grants and secrets. Its data and config stay for an upgrade."""
        return Request(self._handle.request("uninstall", {"id": id}))

    def _purge(self, id: str) -> Request[None]:
        """Removes a plugin with all its data."""
        return Request(self._handle.request("purge", {"id": id}))

    def _audit(
        self, *, plugin_id: str | None = None, before: int | None = None, limit: int | None = None
    ) -> Request[list[dict[str, Any]]]:
        """The tenant's log of calls to the workspace API, newest first."""
        return Request(self._handle.request("audit", {"plugin_id": plugin_id, "before": before, "limit": limit}))

    def _flush(self) -> Request[None]:
        """Waits until the calls so far are in the usage and the logs. That takes up to a second by itself."""
        return Request(self._handle.request("flush", {}))

    load = blocking(_load)
    load_async = awaitable(_load)
    plugin = blocking(_plugin)
    plugin_async = awaitable(_plugin)
    check = blocking(_check)
    check_async = awaitable(_check)
    asks = blocking(_asks)
    asks_async = awaitable(_asks)
    install = blocking(_install)
    install_async = awaitable(_install)
    upgrade = blocking(_upgrade)
    upgrade_async = awaitable(_upgrade)
    asked_limits = blocking(_asked_limits)
    asked_limits_async = awaitable(_asked_limits)
    rollback = blocking(_rollback)
    rollback_async = awaitable(_rollback)
    installation = blocking(_installation)
    installation_async = awaitable(_installation)
    installations = blocking(_installations)
    installations_async = awaitable(_installations)
    grant = blocking(_grant)
    grant_async = awaitable(_grant)
    revoke = blocking(_revoke)
    revoke_async = awaitable(_revoke)
    enable = blocking(_enable)
    enable_async = awaitable(_enable)
    disable = blocking(_disable)
    disable_async = awaitable(_disable)
    uninstall = blocking(_uninstall)
    uninstall_async = awaitable(_uninstall)
    purge = blocking(_purge)
    purge_async = awaitable(_purge)
    audit = blocking(_audit)
    audit_async = awaitable(_audit)
    flush = blocking(_flush)
    flush_async = awaitable(_flush)

    def close(self) -> None:
        """Flushes, and lets go of the host. Its other tenants and its plugins work until they are closed too."""
        with contextlib.suppress(Error):  # It was closed before, or is a parent process's.
            self.flush()
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
