"""Extends the app of the template."""

import random

from app_template import WitWorld as Template
from witcell import Err, HostError, agent, blobs, net, progress, storage, workspace


def fail(message):
    raise ValueError(message)


class WitWorld(Template):
    def rate(self, currency):
        try:
            reply = net.fetch(f"https://rates.example/{currency}")
        except HostError:
            raise Err("no reply") from None
        if reply.status != 200:
            raise Err(f"status {reply.status}")
        return reply.json()["rate"]

    def search(self, query):
        found = workspace.knowledge.base.retrieve(kb_uuid="help", query=query)
        if not found["ok"]:
            raise Err(found["error"]["code"])
        return [passage["id"] for passage in found["result"]]

    def shout(self, blob):
        return blobs.read(blobs.put(blobs.read(blob).upper()).blob_id).decode()

    def tidy(self, prefix):
        total = sum(value for _, value in storage.scan(prefix))
        storage.batch(dict.fromkeys(storage.keys(prefix)))
        progress(1, 2, "tidied 茶")
        return total

    def explode(self, message):
        fail(message)

    def draw(self, url):
        raise Err(f"{net.fetch(url, method='POST', body=b'x' * 100_000).text()} {random.random()}")

    def cookies(self, url):
        return net.fetch(url).get_all("Set-Cookie")

    def copy(self, key):
        storage.set("copy", storage.get(key))

    def count(self, ballast):
        return len(ballast)


class Handler(agent.EventHandler):
    def handle(self, name, payload):
        if name in ("host.context", "agent.custom"):
            agent.publish({"version": (agent.version() or 0) + 1, "available_actions": ["poke"]})
