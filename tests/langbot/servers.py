"""Loopback servers: stand-ins for what LangBot calls, and a recorder and a player for what Witcell sends it."""

import http.client
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Catalogues of which a few entries are enough for a recording.
LONG = re.compile(r"/api/v1/(platform/adapters|provider/requesters|pipelines/_/metadata|agents/_/metadata)")


def serve(answer, port=0):
    """Starts a server on which `answer(request, body)` gives a status, a content type and a text. Returns its URL."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            status, kind, text = answer(self, self.rfile.read(int(self.headers.get("content-length", 0))))
            self.send_response(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", len(text.encode()))
            self.end_headers()
            self.wfile.write(text.encode())

        do_GET = do_POST = do_PUT = do_DELETE = do_CONNECT = handle_any

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


class StandIns:
    """A model provider, an MCP server, a bot's callback, and a proxy that refuses all that is meant for the internet."""

    def __init__(self):
        self.seen = []

    def __call__(self, request, body):
        self.seen.append((request.path, f"{request.headers}{body.decode(errors='replace')}"))
        if request.command == "CONNECT" or not request.path.startswith("/"):
            return 502, "text/plain", ""
        route = request.path.split("?")[0].rsplit("/", 1)[-1]
        if route == "mcp":
            return self.mcp(json.loads(body)) if request.command == "POST" else (405, "text/plain", "")
        usage = {"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": 4}
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Hello"}}
        vector = {"object": "embedding", "index": 0, "embedding": [0.6, 0.8]}
        replies = {
            "models": {"object": "list", "data": [{"id": "tiny", "object": "model"}]},
            "completions": {
                "id": "1",
                "object": "chat.completion",
                "model": "tiny",
                "choices": [choice],
                "usage": usage,
            },
            "embeddings": {"object": "list", "model": "tiny", "data": [vector], "usage": usage},
            "rerank": {"id": "1", "results": [{"index": 0, "relevance_score": 0.9}]},
        }
        return 200, "application/json", json.dumps(replies.get(route, {}))

    def mcp(self, message):
        if "id" not in message:
            return 202, "text/plain", ""
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "stand-in", "version": "1"},
            },
            "tools/list": {"tools": [{"name": "wait", "description": "Waits", "inputSchema": {"type": "object"}}]},
            "resources/list": {"resources": [{"uri": "note://tea", "name": "tea"}]},
            "resources/templates/list": {"resourceTemplates": [{"uriTemplate": "note://{name}", "name": "note"}]},
            "resources/read": {"contents": [{"uri": "note://tea", "mimeType": "text/plain", "text": "Green"}]},
        }
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": results.get(message["method"], {})}
        return 200, "application/json", json.dumps(reply)


def describe(request, body):
    """A request without what differs between runs."""
    boundary = request.headers.get_boundary()
    text = body.decode().replace(boundary, "BOUNDARY") if boundary else json.loads(body or "null")
    credentials = [name for name in ("x-api-key", "authorization") if name in request.headers]
    return {"method": request.command, "path": request.path, "credentials": credentials, "body": text}


def shorten(value):
    if isinstance(value, dict):
        return {key: shorten(item) for key, item in value.items() if not re.fullmatch(r"(?!en)[a-z]{2}_[A-Z]\w+", key)}
    return [shorten(item) for item in value[:2]] if isinstance(value, list) else value


class Recorder:
    """Passes requests on to LangBot, and keeps them with its replies."""

    def __init__(self, port, folders):
        self.port, self.folders, self.exchanges = port, folders, []

    def __call__(self, request, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.request(request.command, request.path, body, dict(request.headers))
        reply = connection.getresponse()
        kind = reply.getheader("content-type")
        is_stream = kind.startswith("text/event-stream")
        text = (reply.readline() + b"\n" if is_stream else reply.read()).decode()
        connection.close()
        for folder in self.folders:
            text = text.replace(str(folder), "/langbot")
        text = re.sub(r'("plugin_debug_key": ?")[^"]+', r"\1a-debug-key", text)
        if LONG.match(request.path):
            text = json.dumps(shorten(json.loads(text)))
        kept = json.loads(text) if kind == "application/json" else text
        self.exchanges.append({"request": describe(request, body), "status": reply.status, "type": kind, "reply": kept})
        return reply.status, kind, text


class Player:
    """Expects the recorded requests in their order, and gives the recorded replies."""

    def __init__(self, exchanges):
        self.exchanges, self.mismatches = exchanges, []

    def __call__(self, request, body):
        exchange, actual = self.exchanges.pop(0), describe(request, body)
        if actual != exchange["request"]:
            self.mismatches.append((actual, exchange["request"]))
            return 500, "application/json", json.dumps({"code": -1, "msg": f"expected {exchange['request']}"})
        reply = exchange["reply"]
        return exchange["status"], exchange["type"], reply if isinstance(reply, str) else json.dumps(reply)
