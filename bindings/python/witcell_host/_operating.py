"""A host's methods for its operator: plans, tokens, usage, the call log, schedules and keys."""

import os
from typing import Any, Literal, TypedDict, Unpack

from ._jobs import Request, awaitable, blocking
from ._native import Handle
from ._types import Role

Path = str | os.PathLike[str]


class Account(TypedDict):
    """A tenant, as the operator has set it up."""

    id: str
    plan: str | None
    enabled: bool


class Token(TypedDict):
    """A stored token. One without a `tenant` may act for any."""

    id: str
    tenant: str | None
    role: Role
    name: str
    created: str
    expires: str | None


class NewToken(Token):
    token: str


class Usage(TypedDict):
    """The sum of one plugin's receipts on one day in UTC."""

    tenant: str
    plugin_id: str
    day: str
    calls: int
    failed: int
    fuel: int
    start_fuel: int
    wall_us: int


class Budget(TypedDict):
    fuel: int
    per: Literal["day", "month"]
    spent: int
    renews: str


class CallQuery(TypedDict, total=False):
    """Times are like "2026-03-01T12:00:00Z", "2026-03-01" or "2d"."""

    plugin_id: str
    request_id: str
    failed: bool
    since: str
    before: str
    limit: int


class LoggedCall(TypedDict):
    time: str
    tenant: str
    request_id: str
    plugin_id: str
    version: str
    digest: str | None
    worker_id: str
    operation: str
    error: dict[str, Any] | None
    receipt: dict[str, Any]
    has_recording: bool


class Operating:
    """A part of `Host`."""

    _handle: Handle

    def _reload(self, settings: Path) -> Request[None]:
        """Puts a settings file in force. One that is wrong changes nothing."""
        return Request(self._handle.request("operator.reload", {"path": os.fspath(settings)}))

    def _set_keys(self, keys: str) -> Request[None]:
        """Replaces the keys, and encrypts all stored secrets with the first."""
        return Request(self._handle.request("operator.set_keys", {"keys": keys}))

    def _accounts(self) -> Request[list[Account]]:
        """All tenants that have a plan, a token or an installation."""
        return Request(self._handle.request("operator.accounts", {}))

    def _set_plan(self, plan: str | None) -> Request[Account]:
        """Puts this tenant on one of the settings' plans, or on the settings for all."""
        return Request(self._handle.request("operator.set_plan", {"plan": plan}))

    def _set_tenant_enabled(self, enabled: bool) -> Request[Account]:
        """Lets this tenant's plugins be called, or no longer."""
        return Request(self._handle.request("operator.set_tenant_enabled", {"enabled": enabled}))

    def _create_token(
        self, role: Role, *, name: str = "", lifetime: float | None = None, any_tenant: bool = False
    ) -> Request[NewToken]:
        """Makes a token of `witcell serve` for this tenant. Its secret cannot be had again."""
        return Request(
            self._handle.request(
                "operator.create_token", {"role": role, "name": name, "lifetime": lifetime, "any_tenant": any_tenant}
            )
        )

    def _tokens(self) -> Request[list[Token]]:
        """The tokens of all tenants, the oldest first."""
        return Request(self._handle.request("operator.tokens", {}))

    def _find_token(self, secret: str) -> Request[Token | None]:
        """The token with this secret, unless it has expired or was revoked."""
        return Request(self._handle.request("operator.find_token", {"id": secret}))

    def _revoke_token(self, id: str) -> Request[None]:
        """Deletes a token of any tenant."""
        return Request(self._handle.request("operator.revoke_token", {"id": id}))

    def _usage(self, *, since: str | None = None, all_tenants: bool = False) -> Request[list[Usage]]:
        """The sums of the receipts by day and plugin. `since` is like "2026-03-01" or "30d"."""
        return Request(self._handle.request("operator.usage", {"since": since, "all_tenants": all_tenants}))

    def _budget(self) -> Request[Budget | None]:
        """This tenant's budget and what it has spent, if its plan has one."""
        return Request(self._handle.request("operator.budget", {}))

    def _calls(self, **query: Unpack[CallQuery]) -> Request[list[LoggedCall]]:
        """This tenant's call log, the latest first."""
        return Request(self._handle.request("operator.calls", query))

    def _recording(self, request_id: str) -> Request[bytes]:
        """The recording of a logged failure, for `witcell replay`."""
        return Request(self._handle.request("operator.recording", {"id": request_id}), lambda _, data, __: data)

    def _run_schedules(self) -> Request[None]:
        """Runs all tenants' schedules until it is cancelled."""
        return Request(self._handle.request("operator.run_schedules", {}))

    reload = blocking(_reload)
    reload_async = awaitable(_reload)
    set_keys = blocking(_set_keys)
    set_keys_async = awaitable(_set_keys)
    accounts = blocking(_accounts)
    accounts_async = awaitable(_accounts)
    set_plan = blocking(_set_plan)
    set_plan_async = awaitable(_set_plan)
    set_tenant_enabled = blocking(_set_tenant_enabled)
    set_tenant_enabled_async = awaitable(_set_tenant_enabled)
    create_token = blocking(_create_token)
    create_token_async = awaitable(_create_token)
    tokens = blocking(_tokens)
    tokens_async = awaitable(_tokens)
    find_token = blocking(_find_token)
    find_token_async = awaitable(_find_token)
    revoke_token = blocking(_revoke_token)
    revoke_token_async = awaitable(_revoke_token)
    usage = blocking(_usage)
    usage_async = awaitable(_usage)
    budget = blocking(_budget)
    budget_async = awaitable(_budget)
    calls = blocking(_calls)
    calls_async = awaitable(_calls)
    recording = blocking(_recording)
    recording_async = awaitable(_recording)
    run_schedules = blocking(_run_schedules)
    run_schedules_async = awaitable(_run_schedules)
