"""A shop platform. Each merchant uploads a pricing plugin, which runs under limits and can look up its customers."""

import asyncio
import os
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing
from typing import Annotated, Any

import witcell_host as witcell
from fastapi import Body, FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse

DATA = os.environ.get("SHOP_DATA", "witcell-data")
PLUGIN = "com.example.pricing"
MAX_UPLOAD = 32 << 20
# How a call ends if an upgrade comes before its start, or takes a grant away.
REPLACED = ("PLUGIN_WORKER_CANCELLED", "PLUGIN_WORKSPACE_SESSION_EXPIRED")

host = witcell.Host(
    DATA,
    # No manifest can ask for more than the ceilings.
    ceilings={"fuel": 10**8, "timeout": 1, "memory": "64MiB"},
    bounds={"input": "1MiB", "output": "64KiB", "tenant_calls": 16},
    # Guests get threads that are shared between merchants by the clock.
    dedicated_threads=os.cpu_count(),
)
app = FastAPI(title="Shop")
costs: defaultdict[str, Counter[str]] = defaultdict(Counter)
uploads: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


def query(sql: str, *values: str) -> Any:
    with closing(sqlite3.connect(os.path.join(DATA, "shop.db"))) as database, database:
        return database.execute(sql, values).fetchone()


query("CREATE TABLE IF NOT EXISTS customers (merchant TEXT, id TEXT, tier TEXT, PRIMARY KEY (merchant, id))")


@host.function("acme:shop/customers#lookup", permission="shop.customers")
def lookup(caller: witcell.Caller, id: str) -> dict[str, str]:
    """The tenant comes from Witcell, so a plugin sees only its own merchant's customers."""
    row = query("SELECT tier FROM customers WHERE merchant = ? AND id = ?", caller.tenant, id)
    return {"tier": row[0] if row else "basic"}


@app.exception_handler(witcell.Error)
def refuse(_: Request, error: witcell.Error) -> JSONResponse:
    status = 503 if error.retryable or error.code in REPLACED else 422
    return JSONResponse({"code": error.code, "message": error.message}, status)


@app.put("/merchants/{merchant}/customers/{id}", status_code=204)
def set_customer(merchant: str, id: str, tier: Annotated[str, Body(embed=True)]) -> None:
    query("REPLACE INTO customers VALUES (?, ?, ?)", merchant, id, tier)


@app.put("/merchants/{merchant}/plugin")
async def upload(merchant: str, request: Request) -> dict[str, str]:
    """The body is a `.witcell` package. It gets the lookup and nothing else, whatever it asks for."""
    package = bytearray()
    async for piece in request.stream():
        package += piece
        if len(package) > MAX_UPLOAD:
            raise HTTPException(413, f"a package has at most {MAX_UPLOAD} bytes")
    tenant = host.tenant(merchant)
    async with uploads[merchant]:
        grants = [ask["grant"] for ask in await tenant.asks_async(package) if ask["grant"] == "shop.customers"]
        put = tenant.upgrade_async if await tenant.installation_async(PLUGIN) else tenant.install_async
        installation = await put(package, grants=grants)
    if installation["id"] != PLUGIN:
        await tenant.purge_async(installation["id"])
        raise HTTPException(422, f"the plugin's id must be {PLUGIN}")
    return {"version": installation["version"], "digest": installation["digest"]}


def charge(merchant: str, receipt: witcell.Receipt) -> dict[str, int]:
    cost = {"fuel": receipt.fuel, "wall_us": receipt.wall_us, "lookups": receipt.host_calls.get("customers.lookup", 0)}
    costs[merchant].update(cost, calls=1)
    return cost


async def price(merchant: str, order: dict[str, Any], retries: int = 2) -> witcell.Outcome[Any]:
    try:
        plugin = await host.tenant(merchant).plugin_async(PLUGIN)
        return await plugin.call_async("price", {"order": order})
    except witcell.Error as error:
        # A call that fails has cost something too.
        if error.receipt:
            charge(merchant, error.receipt)
        if retries and error.code in REPLACED:
            return await price(merchant, order, retries - 1)
        raise


@app.post("/merchants/{merchant}/quotes")
async def quote(merchant: str, order: dict[str, Any]) -> dict[str, Any]:
    outcome = await price(merchant, order)
    cost = charge(merchant, outcome.receipt)
    # A plugin declares its own types.
    if type(outcome.output) is not int:
        raise HTTPException(422, "the plugin's `price` must return a whole number")
    return {"cents": outcome.output, "cost": cost}


@app.get("/merchants/{merchant}/costs")
async def report(merchant: str) -> dict[str, int]:
    """The sums since the service started."""
    return dict(costs.get(merchant, {}))
