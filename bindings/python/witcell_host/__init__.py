"""Runs other people's plugins inside your process, under limits and grants.

import witcell_host as witcell

plugin = witcell.Host().load("hello.witcell", grants=["storage.kv"])
print(plugin.call("greet", {"name": "Ada"}, timeout=0.2).output)
"""

from ._host import Host
from ._native import Caller, Outcome
from ._operating import Account, Budget, LoggedCall, Token, Usage
from ._plugin import Plugin
from ._session import Session, Shell
from ._streams import Stream
from ._types import (
    Ask,
    Bounds,
    CallOptions,
    Compiler,
    Error,
    File,
    Installation,
    Limits,
    Progress,
    Quotas,
    Receipt,
    Skill,
)

__all__ = [
    "Account",
    "Ask",
    "Bounds",
    "Budget",
    "CallOptions",
    "Caller",
    "Compiler",
    "Error",
    "File",
    "Host",
    "Installation",
    "Limits",
    "LoggedCall",
    "Outcome",
    "Plugin",
    "Progress",
    "Quotas",
    "Receipt",
    "Session",
    "Shell",
    "Skill",
    "Stream",
    "Token",
    "Usage",
]
