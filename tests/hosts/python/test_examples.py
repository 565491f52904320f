"""`examples/shop`, and the README's host."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import HERE
from fastapi.testclient import TestClient

ROOT = HERE.parents[2]
COMMAND = Path(sys.executable).with_name("witcell")
ORDER = {"customer": "c1", "lines": [{"sku": "tea", "quantity": 2, "cents": 500}]}
SPINNER = """(component
    (core module $m (func (export "f") (param i32) (result i32) (loop (br 0)) unreachable))
    (core instance $i (instantiate $m))
    (type $fields (record (field "id" u32)))
    (export $order "order" (type $fields))
    (func (export "price") (param "order" $order) (result u32) (canon lift (core func $i "f"))))"""


def pack(folder, scratch):
    package = scratch / "package.witcell"
    subprocess.check_call([COMMAND, "pack", folder, "--permission", "shop.customers", "--output", package])
    return package.read_bytes()


def test_the_shop(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATA", str(tmp_path / "data"))
    monkeypatch.syspath_prepend(ROOT / "examples/shop")
    pricing, hostile = ROOT / "examples/shop/pricing", tmp_path / "hostile"
    (hostile / "payload").mkdir(parents=True)
    (hostile / "payload/pricing.wasm").write_text(SPINNER)
    (hostile / "plugin.toml").write_text((pricing / "plugin.toml").read_text().replace('"shop.customers"', ""))
    app = importlib.import_module("app")
    with TestClient(app.app, "http://shop/merchants/") as shop:
        for merchant, folder in [("a", pricing), ("b", pricing), ("c", pricing), ("c", hostile)]:
            assert shop.put(f"{merchant}/plugin", content=pack(folder, tmp_path)).json()["version"] == "1.0.0"
        assert shop.put("a/plugin", content=b"PK").json()["code"] == "PLUGIN_PACKAGE_INVALID"
        shop.put("a/customers/c1", json={"tier": "gold"})
        quotes = [shop.post(f"{merchant}/quotes", json=ORDER).json() for merchant in "aab"]
        assert [quote["cents"] for quote in quotes] == [900, 900, 1000]
        costs = shop.get("a/costs").json()
        assert (costs["calls"], costs["lookups"], costs["fuel"]) == (2, 2, sum(it["cost"]["fuel"] for it in quotes[:2]))
        stopped = shop.post("c/quotes", json={"id": 1}).json()["code"]
        assert stopped in ("PLUGIN_WORKER_FUEL_EXHAUSTED", "PLUGIN_WORKER_TIMEOUT")
        assert shop.get("c/costs").json()["calls"] == 1

        package = pack(pricing, tmp_path)
        with ThreadPoolExecutor() as clients:
            assert list(clients.map(lambda _: shop.put("d/plugin", content=package).status_code, "12")) == [200, 200]

        # An upgrade arrives while the plugin waits for its lookup, and the call is not made again.
        def query(*_):
            monkeypatch.setattr(app, "query", lambda *_: None)
            app.host.tenant("d").upgrade(package)

        monkeypatch.setattr(app, "query", query)
        assert shop.post("d/quotes", json=ORDER).json()["cents"] == 1000
        assert shop.get("d/costs").json()["calls"] == 1


def test_the_readmes_host():
    code = (ROOT / "README.md").read_text().split("```python\n")[1].split("```")[0]
    assert len(code.splitlines()) <= 10
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).startswith(b"900 ")
