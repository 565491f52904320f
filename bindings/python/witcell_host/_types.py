"""The data that goes into a host, and that comes out of it. Times are in seconds."""

import os
from dataclasses import dataclass, field
from typing import Any, Literal, NotRequired, TypedDict

# A whole number, or a size such as "64MiB".
Amount = int | float | str
Placement = Literal["replace_files", "replace_editor", "replace_both"]
Theme = Literal["light", "dark"]
Role = Literal["viewer", "operator", "developer", "admin", "owner"]


class Limits(TypedDict, total=False):
    """What one call may spend."""

    fuel: Amount | None
    timeout: float | None
    memory: Amount | None


class CallOptions(Limits, total=False):
    """A call can lower its worker's limits, and never raise them."""

    worker: str | None
    policy: str | None


class Progress(TypedDict):
    """How far a call has come, in its worker's own words."""

    done: int
    total: int | None
    message: str


class Accepting(TypedDict, total=False):
    """What is accepted of a package. With an `id`, it is a bare component that gets this id and `version`."""

    id: str
    version: str
    signer: str
    allow_missing_imports: bool
    # For an upgrade that removes or changes an operation, where the tenant's plan wants that confirmed.
    allow_breaking: bool


class Bounds(TypedDict, total=False):
    """The limits that hold for every worker."""

    instances: Amount
    worker_instances: Amount
    tenant_instances: Amount
    tenant_memory: Amount
    tenant_calls: Amount
    start_fuel: Amount
    input: Amount
    output: Amount
    logs: Amount
    waiting_calls: Amount
    stack: Amount
    waiting_bytes: Amount
    finished_calls: Amount
    handles: Amount
    component: Amount


class Quotas(TypedDict, total=False):
    """How much each plugin may store, fetch and send."""

    kv_key: Amount
    kv_value: Amount
    kv_total: Amount
    blob: Amount
    blob_total: Amount
    blob_count: Amount
    fetch_body: Amount
    fetch_redirects: Amount
    fetch_timeout: float
    snapshot: Amount
    publish_rate: Amount
    trigger_rate: Amount
    workspace_timeout: float
    audit_rows: Amount
    workspace_records: Amount
    knowledge_total: Amount
    skills_total: Amount
    loaded_total: Amount
    installations: Amount
    storage_total: Amount


class Compiler(TypedDict, total=False):
    """The child that compiles components. `program` is a `witcell` binary of this version, in place of Python."""

    program: str | os.PathLike[str]
    timeout: float
    memory: Amount


class LogEntry(TypedDict):
    level: Literal["trace", "debug", "info", "warn", "error", "stdout", "stderr"]
    message: str


@dataclass(frozen=True, slots=True)
class Receipt:
    """What a call cost."""

    fuel: int
    start_fuel: int
    wall_us: int
    queue_us: int
    peak_memory: int
    host_calls: dict[str, int]
    cold: bool
    logs: list[LogEntry]
    logs_cut: bool
    # For `witcell replay`, if the host records.
    recording: bytes | None = field(repr=False)


class Error(Exception):
    """A failure with one of Witcell's codes. A call that has been started has a `receipt`."""

    def __init__(
        self, code: str, message: str, retryable: bool = False, details: Any = None, receipt: Receipt | None = None
    ) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message
        self.retryable = retryable
        self.details = details
        self.receipt = receipt

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


Error.__module__ = Receipt.__module__ = "witcell_host"


class Ask(TypedDict):
    """One thing that can be granted to a plugin."""

    grant: str
    required: bool
    meaning: str
    risk: str | None
    carries_endpoint: bool


class Installation(TypedDict):
    """A plugin in a tenant."""

    id: str
    version: str
    name: str
    digest: str
    signer: str | None
    enabled: bool
    grants: list[str]
    not_granted: list[str]
    providers: dict[str, str]
    config: dict[str, Any]
    secrets: dict[str, bool]
    kept_versions: NotRequired[list[str]]


class AskedLimits(TypedDict):
    """What a worker's manifest asks for. What it leaves to the host is `None`."""

    worker_id: str
    fuel: int | None
    timeout_ms: int | None
    memory: int | None
    stack: int | None
    instances: int | None


class File(TypedDict):
    """Without a `media_type`, it is guessed from the name."""

    name: str
    data: bytes
    media_type: NotRequired[str]


class Tool(TypedDict):
    name: str
    description: str
    input_schema: dict[str, Any]


class Skill(TypedDict):
    """What to tell an Agent about a plugin, and the tools to offer it."""

    name: str
    description: str | None
    instructions: str
    tools: list[Tool]
