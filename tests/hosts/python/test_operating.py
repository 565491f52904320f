"""The operator's methods."""

import asyncio

import witcell_host as witcell
from conftest import PATIENCE, failure

COMPONENT = """(component
  (core module $m (func (export "version") (result i32) i32.const NUMBER))
  (core instance $i (instantiate $m))
  (func (export "version") (result u32) (canon lift (core func $i "version"))))"""
MANIFEST = """id = "a"
version = "NUMBER.0.0"
workers.main = { component = "payload/main.wat", limits = { fuel = 1000 } }
schedules.tick = { operation = "version", every = "1s" }"""


def package(folder, number):
    (folder / "payload").mkdir(exist_ok=True)
    (folder / "payload/main.wat").write_text(COMPONENT.replace("NUMBER", str(number)))
    (folder / "plugin.toml").write_text(MANIFEST.replace("NUMBER", str(number)))
    return folder


def test_plans_tokens_rollbacks_usage_and_the_log(tmp_path, cache):
    settings = tmp_path / "settings.toml"
    settings.write_text("call_log = { record = '1MiB' }\n[plans.free]\nbudget = { fuel = 1, per = 'day' }")
    with witcell.Host(tmp_path / "home", cache=cache, settings=settings, keys="1" * 64) as host:
        assert host.asked_limits(package(tmp_path, 1))[0]["fuel"] == 1000
        host.install(package(tmp_path, 1))
        assert host.upgrade(package(tmp_path, 2), allow_breaking=True)["kept_versions"] == ["1.0.0"]
        assert host.rollback("a")["version"] == "1.0.0"
        plugin = host.plugin("a")
        outcome = plugin.call("version")
        failure("PLUGIN_WORKER_FUEL_EXHAUSTED", plugin.call, "version", fuel=0)
        [usage], [call] = host.usage(since="2d"), host.calls(failed=True)
        assert (outcome.output, usage["calls"], usage["failed"], usage["fuel"]) == (1, 2, 1, outcome.receipt.fuel)
        assert b"i32.const 1" in host.recording(call["request_id"])

        assert host.set_plan("free") == host.accounts()[0] == {"id": "default", "plan": "free", "enabled": True}
        assert (
            failure("PLUGIN_WORKER_BUDGET_EXHAUSTED", plugin.call, "version").details["renews"]
            == host.budget()["renews"]
        )
        settings.write_text("[plans.free]")
        host.reload(settings)
        assert plugin.call("version").output == 1
        host.set_tenant_enabled(False)
        failure("PLUGIN_WORKSPACE_PERMISSION_DENIED", plugin.call, "version")

        token = host.create_token("viewer", lifetime=3600)
        secret = token.pop("token")
        assert [host.find_token(secret)] == host.tokens() == [token]
        host.revoke_token(token["id"])
        assert host.find_token(secret) is None
        failure("PLUGIN_WORKSPACE_INVALID_REQUEST", host.set_keys, "short")


def test_schedules_run_until_they_are_cancelled(host, tmp_path):
    async def main():
        await host.install_async(package(tmp_path, 1), grants=["schedule:tick"])
        running = asyncio.create_task(host.run_schedules_async())
        while not (usage := await host.usage_async()):
            await asyncio.sleep(0.05)
        running.cancel()
        return usage[0]["plugin_id"], usage[0]["failed"]

    assert asyncio.run(asyncio.wait_for(main(), PATIENCE)) == ("a", 0)
