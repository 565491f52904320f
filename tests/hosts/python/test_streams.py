"""Streams, progress and live logs."""

import asyncio

import pytest
from conftest import PLUGINS, failure

ROWS = [{"n": 0, "text": ""}, {"n": 1, "text": "茶"}]
TWO = {"count": 2, "pause_ms": 0}
STALLED = {"count": 2, "pause_ms": 600_000}


@pytest.fixture
def flow(host):
    return host.load(PLUGINS / "flow")


def test_items_keep_their_types_and_the_receipt_comes_last(flow):
    progress, logs = [], []
    rows = flow.stream("rows", TWO, on_progress=progress.append, on_log=logs.append)
    assert (list(rows), rows.outcome.output, rows.outcome.receipt.host_calls["progress.report"]) == (ROWS, [], 2)
    assert (progress[-1], logs[1]) == (
        {"done": 2, "total": 2, "message": "rows"},
        {"level": "info", "message": "row 1"},
    )
    with pytest.raises(RuntimeError, match="only once"):
        list(rows)
    assert b"".join(flow.stream("bytes", {"kib": 1000})) == b"x" * 1_024_000
    assert flow.call("sum", {"rows": ROWS, "bytes": b"\x01"}).output == 5
    failure("PLUGIN_WORKER_INPUT_INVALID", flow.stream, "rows", {})


def test_a_failure_is_raised_after_the_items_before_it(flow):
    items = []
    assert failure("PLUGIN_WORKER_REQUEST_FAILED", items.extend, flow.stream("ending", {"how": "no"})).details == "no"
    assert items == [1, 2**64 - 1]


def test_leaving_the_loop_cancels_the_call(flow):
    for row in flow.stream("rows", STALLED):
        assert row == ROWS[0]
        break
    assert flow.call("count").output == 1


def test_a_call_tells_its_listeners_and_keeps_its_output(flow):
    heard = []
    assert (flow.call("rows", TWO, on_progress=heard.append).output, heard[-1]["done"]) == (ROWS, 2)
    failure("PLUGIN_WORKER_TIMEOUT", flow.call, "rows", STALLED, on_log=heard.append, timeout=0.2)
    assert heard[-1] == {"level": "info", "message": "row 0"}


def test_the_same_on_an_event_loop(flow):
    async def main():
        assert [row async for row in flow.stream("rows", TWO)] == ROWS
        first = asyncio.Event()
        task = asyncio.create_task(flow.call_async("rows", STALLED, on_progress=lambda _: first.set()))
        await first.wait()
        task.cancel()
        assert (await flow.call_async("count")).output == 1

    asyncio.run(main())
