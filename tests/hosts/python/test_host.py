"""Settings, installations, sessions and the command."""

import asyncio
import base64
import json
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
import witcell_host as witcell
from conftest import PATIENCE, PLUGINS, SHOPPER, failure

INVALID = "PLUGIN_WORKSPACE_INVALID_REQUEST"
COMMAND = Path(sys.executable).with_name("witcell")
WAT = PLUGINS.parent.parent / "guests/wat"
ANSWER = """(component (core module $m (func (export "f") (result i32) i32.const 42)) (core instance $i (instantiate $m))
    (func (export "answer") (result u32) (canon lift (core func $i "f"))))"""
# 3 by 2 pixels.
PNG = base64.b64decode("iVBORw0KGgoAAAANSUhEUgAAAAMAAAACCAAAAAC4HznGAAAAC0lEQVR4nGNggAAAAAgAAbdYc5UAAAAASUVORK5CYII=")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"limits": {"fule": 1}}, "`limits`: unknown field `fule`, expected one of `fuel`, `memory`, `timeout`"),
        ({"limits": {"timeout": -1}}, "`limits.timeout`: a time cannot be -1"),
        ({"bounds": {"instances": 2**40}}, "`instances` cannot be as large as 1099511627776"),
        ({"permissions": "shop.taxes"}, "`permissions`: expected a sequence, found a string"),
        ({"allow_addresses": ["here"]}, '`allow_addresses`: "here" is no address, and no range such as 10.0.0.0/8'),
        (
            {"mounts": {"/data": Path("absent")}},
            "cannot mount the folder absent: No such file or directory (os error 2)",
        ),
        (
            {"env": {"A=B": ""}},
            'the variable "A=B" cannot be set: a name is not empty and has no `=`, and nothing has a NUL',
        ),
        ({"home": ""}, "`home`: cannot make an empty path absolute"),
        ({"cache": ""}, "`cache`: cannot make an empty path absolute"),
        ({"store": "postgres://"}, "a host with a shared store needs a home folder too"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    assert failure(INVALID, witcell.Host, **settings).message == message


def test_limits_and_quotas_apply(cache):
    limits = {"fuel": 1e6, "timeout": 1.5, "memory": "8MiB"}
    host = witcell.Host(
        cache=cache, limits=limits, quotas={"kv_total": 1}, permissions=["shop.customers", "shop.taxes"]
    )
    host.function("*")(lambda caller: None)
    plugin = host.load(SHOPPER, grants=["storage.kv"])
    assert plugin.describe()["workers"][0]["limits"] == {"fuel": 10**6, "timeout_ms": 1500, "memory": 8 << 20}
    assert "KV_TOTAL_QUOTA_EXCEEDED" in failure("PLUGIN_WORKER_REQUEST_FAILED", plugin.call, "count").details
    assert failure(INVALID, plugin.call, "empty", time_out=1).message.startswith("unknown field `time_out`")


def test_a_host_without_a_folder_writes_nothing(tmp_path):
    program = f"import witcell_host; print(witcell_host.Host().load({ANSWER.encode()!r}).call('answer').output)"
    places = dict.fromkeys(["HOME", "TMPDIR"], str(tmp_path))
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=places) == b"42\n"
    assert list(tmp_path.iterdir()) == []


def test_wrong_arguments_are_named(host):
    with pytest.raises(TypeError, match=r"^Host.load\(\) got an unexpected keyword argument 'grant'"):
        host.load(SHOPPER, grant=["all"])
    with pytest.raises(TypeError, match="^double needs a function$"):
        host.function("double")(5)


def test_the_command_runs_as_a_module_and_as_a_compiler():
    ran = subprocess.run([sys.executable, "-m", "witcell_host", "--version"], capture_output=True, check=True)
    assert (ran.stdout.split()[0], ran.stderr) == (b"witcell", b"")
    assert witcell.Host(compiler={"program": COMMAND}).load(ANSWER.encode()).call("answer").output == 42


def test_compiling_is_capped():
    error = failure("PLUGIN_PACKAGE_INVALID", witcell.Host(compiler={"timeout": 0}).load, ANSWER.encode())
    assert error.message.endswith("compiling the component took longer than 0ns")


def test_an_installation_from_start_to_end(tmp_path, cache):
    def start():
        host = witcell.Host(tmp_path / "dätä", cache=cache, permissions=["shop.customers", "shop.taxes"])
        host.function("*")(lambda caller: None)
        return host.tenant("acme")

    newer = shutil.copytree(SHOPPER, tmp_path / "newer")
    (newer / "plugin.toml").write_text((newer / "plugin.toml").read_text().replace("1.0.0", "1.1.0"))
    with start() as host:
        assert "storage.kv" in [ask["grant"] for ask in host.asks(SHOPPER)]
        failure("PLUGIN_WORKSPACE_PERMISSION_DENIED", host.for_member("viewer").install, SHOPPER)
        assert host.install(SHOPPER)["grants"] == []
        assert host.grant("test.shopper", ["storage.kv"])["grants"] == ["storage.kv"]
        assert host.plugin("test.shopper").call("count").output == 1
        assert host.tenant("other").installations() == []
    with start() as host:
        old = host.plugin("test.shopper")
        assert asyncio.run(host.upgrade_async(newer))["version"] == "1.1.0"
        failure("PLUGIN_WORKSPACE_SESSION_EXPIRED", old.call, "count")
        assert host.plugin("test.shopper").call("count").output == 2
        assert host.revoke("test.shopper", ["storage.kv"])["grants"] == []
        assert (host.disable("test.shopper")["enabled"], host.enable("test.shopper")["enabled"]) == (False, True)
        host.uninstall("test.shopper")
        host.purge("test.shopper")
        assert (host.installation("test.shopper"), host.audit()) == (None, [])


def test_a_shell_gets_events_links_and_files(shop):
    seen = []

    class Window(witcell.Shell):
        def notify(self, notice):
            seen.append(notice)

        def open_external(self, url):
            seen.append(url)

        async def open_file(self, request):
            return {"name": f"{request['title']}.txt", "data": b"\0text"}

        def save_file(self, file):
            seen.append(file)
            return True

    with shop().session(shell=Window()) as session:
        session.call("emit", {"name": "changed"})
        session.update(user_activated=True)
        session.call("visit", {"url": "https://a.example/"})
        failure("PLUGIN_WORKER_REQUEST_FAILED", session.call, "visit", {"url": "https://b.example/"})
        assert session.call("copy_file").output is True
    assert seen == [
        {"kind": "event", "name": "changed", "payload": [1, 2]},
        "https://a.example/",
        {"name": "copy.txt", "media_type": "text/plain", "data": b"\0text"},
    ]
    assert failure(INVALID, session.call, "empty").message == "it has been closed"


def test_an_agent_uses_the_tools_and_gets_triggers(host):
    plugin, triggers = host.load(PLUGINS / "helper", grants=["all"]), []
    assert [tool["name"] for tool in plugin.skill()["tools"]] == ["plugin_workspace", "plugin_worker"]
    session = plugin.session("counter", agent=triggers.append)
    session.settled()
    assert session.binding() == {"bound": True, "missing": []}
    action = {"plugin_id": plugin.id, "method": "invoke_action", "event": "add", "payload": {"amount": 5}}
    assert session.use_tool("plugin_workspace", action)["last_action"]["status"] == "applied"
    context = session.use_tool("plugin_workspace", {"plugin_id": plugin.id, "method": "get_context"})
    assert context["snapshot"]["state"] == [5, ""]
    session.call("paint", {"png": PNG})
    assert session.capture("canvas")["data"] == PNG
    session.call("inline.ask", {"message": "look"})
    assert [(trigger["message"], trigger["capture"]["data"]) for trigger in triggers] == [("look", PNG)]
    session.update(agent_busy=True)
    assert (
        "TRIGGER_BUSY" in failure("PLUGIN_WORKER_REQUEST_FAILED", session.call, "inline.ask", {"message": "a"}).details
    )
    assert [blob["size"] for blob in session.drop_files([{"name": "a.txt", "data": b"abc"}])] == [3]


def test_the_command_replays_a_hosts_recording(tmp_path):
    receipt = witcell.Host(record="1MiB").load(ANSWER.encode()).call("answer").receipt
    (tmp_path / "a.rec").write_bytes(receipt.recording)
    assert subprocess.check_output([COMMAND, "--home", tmp_path, "replay", tmp_path / "a.rec"]) == b"42\n"
    assert subprocess.run([COMMAND, "--home", tmp_path, "call", "nothing", "f"], check=False).returncode == 1


def test_the_commands_server_compiles_inside_its_confinement(tmp_path):
    (tmp_path / "p/payload").mkdir(parents=True)
    (tmp_path / "p/payload/a.wasm").write_text(ANSWER)
    (tmp_path / "p/plugin.toml").write_text("id = 'a.b'\nversion = '1.0.0'\nworkers.main.component = 'payload/a.wasm'")
    command, token = [COMMAND, "--home", tmp_path / "home"], "a-token-for-this-test"
    subprocess.check_call([*command, "install", tmp_path / "p"])
    shutil.rmtree(tmp_path / "home/cache")
    with subprocess.Popen([*command, "serve", "--port", "0", "--token", token], stdout=subprocess.PIPE) as server:
        try:
            url = server.stdout.readline().decode().strip().rstrip("/") + "/v1/plugins/a.b/operations/answer"
            post = urllib.request.Request(
                url, b"{}", {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert json.load(direct.open(post, timeout=PATIENCE))["output"] == 42
        finally:
            server.terminate()
    assert server.returncode == 0


def test_handles_and_maps(host):
    values, other = host.load(PLUGINS / "values"), host.load(PLUGINS / "values")
    handle = {"self": values.call("handles.counter.new").output}
    failure("PLUGIN_WORKER_HANDLE_FOREIGN", other.call, "handles.counter.drop", handle)
    assert asyncio.run(values.call_async("handles.counter.drop", handle)).output is None
    failure("PLUGIN_WORKER_HANDLE_INVALID", values.call, "handles.counter.drop", handle)
    features = host.load(WAT / "features.wat")
    assert features.call("stock", {"v": {"tea": 2**64 - 1}}).output == {"tea": 2**64 - 1}
    assert features.call("names", {"v": [(1, "one")]}).output == [(1, "one")]
    assert features.call("pair", {"v": ("a", "b")}).output == ["a", "b"]


def test_a_bare_component_is_installed_with_missing_imports_and_signers_can_be_required(cache):
    host, named = witcell.Host(cache=cache), {"id": "bare", "version": "1.2.3"}
    component, signer = (WAT / "missing.wat").read_bytes(), "ed25519:" + "0" * 64
    failure("PLUGIN_PACKAGE_INVALID", host.check, component, **named)
    failure("PLUGIN_PACKAGE_INVALID", host.install, ANSWER.encode(), signer=signer, **named)
    failure("PLUGIN_PACKAGE_INVALID", witcell.Host(trusted_signers=[signer]).install, ANSWER.encode(), **named)
    assert host.install(component, allow_missing_imports=True, **named)["version"] == "1.2.3"
    assert host.plugin("bare").call("double", {"n": 2}).output == 4
    failure("PLUGIN_WORKER_DEPENDENCY_MISSING", host.plugin("bare").call, "reach", {"import": 0})
