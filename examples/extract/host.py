"""A host in Python: uploads a file, has the plugin read it, and cancels if that takes too long.

Usage: python3 host.py FILE [SECONDS]     with `witcell` on the PATH and the plugin built
"""

import asyncio
import base64
import itertools
import json
import sys
from pathlib import Path
from typing import Any


class BridgeError(Exception):
    """An error frame. Its arguments are the code and the message."""


class Bridge:
    def __init__(self, frames: asyncio.StreamReader, requests: asyncio.StreamWriter) -> None:
        self.requests = requests
        self.ids = itertools.count()
        self.waiting: dict[int, asyncio.Future[Any]] = {}
        self.reader = asyncio.create_task(self.read(frames))

    def ask(self, method: str, **params: object) -> asyncio.Future[Any]:
        frame_id = next(self.ids)
        self.requests.write(json.dumps({"id": frame_id, "method": method, "params": params}).encode() + b"\n")
        return self.waiting.setdefault(frame_id, asyncio.get_running_loop().create_future())

    async def read(self, frames: asyncio.StreamReader) -> None:
        async for line in frames:
            frame = json.loads(line)
            if "event" in frame:
                continue
            answer = self.waiting.pop(frame["id"])
            if frame["ok"]:
                answer.set_result(frame["result"])
            else:
                answer.set_exception(BridgeError(frame["error"]["code"], frame["error"]["message"]))
        for answer in self.waiting.values():
            answer.set_exception(BridgeError("EXITED", "witcell has exited"))


async def extract(bridge: Bridge, path: Path, patience: float) -> object:
    await bridge.ask("bridge.ready")
    upload = await bridge.ask("storage.blob_begin", filename=path.name)
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            await bridge.ask("storage.blob_chunk", **upload, data=base64.b64encode(chunk).decode())
    blob = {"blob_id": (await bridge.ask("storage.blob_commit", **upload))["blob_id"]}
    try:
        call = bridge.ask("worker.invoke", target="main", operation="document.extract", input=blob, request_id="r")
        await asyncio.wait([call], timeout=patience)
        if not call.done():
            await bridge.ask("worker.cancel", request_id="r")
        return (await call)["output"]
    finally:
        await bridge.ask("storage.blob_delete", **blob)


async def main(path: str, patience: str = "10") -> None:
    command = ["witcell", "bridge", str(Path(__file__).parent), "--grant", "storage.blob"]
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=96 << 20)
    assert process.stdin and process.stdout
    try:
        print(json.dumps(await extract(Bridge(process.stdout, process.stdin), Path(path), float(patience))))
    except BridgeError as error:
        sys.exit(": ".join(error.args))
    finally:
        process.stdin.close()
        await process.wait()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
