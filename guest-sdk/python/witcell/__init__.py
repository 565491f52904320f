"""Typed wrappers over Witcell's host imports. The rest of them is in `wit_world.imports`.

`raise Err(value)` is an operation's `err` result. Any other exception crashes the call, with its trace.
"""

from componentize_py_types import Err

from . import agent, blobs, context, net, storage
from ._host import HostError
from ._operations import Workspace
from ._progress import progress

workspace = Workspace()

__all__ = ["Err", "HostError", "agent", "blobs", "context", "net", "progress", "storage", "workspace"]
