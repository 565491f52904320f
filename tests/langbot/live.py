"""Installs and starts LangBot 4.11.2, and runs every mapped operation against it. `--record` renews recording.jsonl.

Needs Linux with user namespaces, `ip`, Python 3.11, 1.5 GB in the cache folder, and `witcell` on the PATH. LangBot looks
for a new version when it starts, so everything after the installation runs in a network namespace with only loopback.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

import scenario
import servers

HERE = Path(__file__).parent
VENV = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "witcell-ci/langbot"
PORT = 5300
SETTINGS = {
    "API__HOST": "127.0.0.1",
    "API__PORT": str(PORT),
    "API__GLOBAL_API_KEY": scenario.API_KEY,
    "SPACE__DISABLE_TELEMETRY": "true",
    "SPACE__DISABLE_MODELS_SERVICE": "true",
    "SPACE__EXECUTION_TRACE": "off",
    "PLUGIN__RUNTIME_WS_URL": "ws://127.0.0.1:5400/control/ws",
    "PLUGIN__ENABLE_MARKETPLACE": "false",
    "PLUGIN__RUNTIME_OPS__ENABLED": "false",
    "BOX__ENABLED": "false",
    "MCP__STDIO__ENABLED": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ANONYMIZED_TELEMETRY": "False",
    "HTTPS_PROXY": scenario.STAND_IN,
    "NO_PROXY": "127.0.0.1",
    "PATH": os.defpath,
}


def ask(path, body=None, kind="application/json"):
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    headers = {"x-api-key": scenario.API_KEY, "content-type": kind}
    request = urllib.request.Request(f"http://127.0.0.1:{PORT}/api/v1/{path}", data, headers)
    return json.load(urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request))["data"]


def wait_for(what, holds):
    for _ in range(300):
        try:
            if holds():
                return
        except OSError:
            pass
        time.sleep(1)
    raise TimeoutError(what)


def furnish():
    """Sets up what no operation can create, and returns a member's token."""
    wait_for("LangBot and its plugin runtime", lambda: ask("knowledge/engines"))
    account = {"user": "owner@example.com", "password": "a-test-password-1"}
    ask("user/init", account)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as package:
        for path in (HERE / "plugin").glob("*.*"):
            package.write(path, path.name)
    head = b'--part\r\ncontent-disposition: form-data; name="file"; filename="plugin.zip"\r\n\r\n'
    ask("plugins/install/local", head + archive.getvalue() + b"\r\n--part--\r\n", "multipart/form-data; boundary=part")
    wait_for("the plugin", lambda: ask("knowledge/engines")["engines"])
    address = {"url": f"{scenario.STAND_IN}/own/mcp", "headers": {"Authorization": f"Bearer {scenario.SECRET}"}}
    ask("mcp/servers", {"name": "notes", "mode": "http", "enable": True, "extra_args": address})
    wait_for("the MCP server", lambda: ask("mcp/servers/notes/resources")["resources"])
    return ask("user/auth", account)["token"]


def isolated():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    stand_ins = servers.StandIns()
    servers.serve(stand_ins, int(scenario.STAND_IN.rsplit(":", 1)[1]))
    home = Path(tempfile.mkdtemp(prefix="langbot-"))
    print(f"LangBot's data and log are in {home}")
    with open(home / "log", "w") as log:
        for folder, command in [("runtime", ["lbp", "rt"]), ("server", ["langbot", "--standalone-runtime"])]:
            (home / folder).mkdir()
            program, settings = VENV / "bin" / command[0], {**SETTINGS, "HOME": str(home)}
            subprocess.Popen([program, *command[1:]], cwd=home / folder, env=settings, stdout=log, stderr=log)
    token, recorder = furnish(), servers.Recorder(PORT, [home, VENV])
    scenario.run(servers.serve(recorder), token, pause=1)

    def received(prefix):
        return [scenario.SECRET in text for path, text in stand_ins.seen if path.startswith(prefix)]

    assert any(received("/own/v1/chat")) and any(received("/own/mcp")), "the secrets never reached their own servers"
    for route in ("/other/v1/", "/other/mcp", "/other/callback"):
        assert received(route) and not any(received(route)), f"{route} got a secret, or no request"
    if "--record" in sys.argv:
        lines = (json.dumps(exchange, ensure_ascii=False) + "\n" for exchange in recorder.exchanges)
        (HERE / "recording.jsonl").write_text("".join(lines), encoding="utf-8")


if "--isolated" in sys.argv:
    isolated()
else:
    if not (VENV / "bin/uv").exists():
        subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
        subprocess.run([VENV / "bin/pip", "install", "-q", "uv"], check=True)
    # With SQLAlchemy 2.1, LangBot refuses its own upserts, so it records no messages and stars no model.
    subprocess.run(
        [VENV / "bin/uv", "pip", "install", "-q", "-p", VENV, "langbot==4.11.2", "sqlalchemy<2.1"], check=True
    )
    # The namespace of processes ends LangBot and its children with the script.
    unshare = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--fork", "--kill-child"]
    sys.exit(subprocess.run([*unshare, sys.executable, *sys.argv, "--isolated"], check=False).returncode)
