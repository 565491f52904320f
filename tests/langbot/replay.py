"""Checks the LangBot backend against replies that live.py recorded from LangBot 4.11.2. Needs `witcell` on the PATH."""

import json
from pathlib import Path

import scenario
import servers

lines = Path(__file__).with_name("recording.jsonl").read_text(encoding="utf-8").splitlines()
player = servers.Player([json.loads(line) for line in lines])
try:
    scenario.run(servers.serve(player), token="a-recorded-token", pause=0)
finally:
    assert player.mismatches == [], player.mismatches[0]
assert player.exchanges == [], f"{len(player.exchanges)} recorded requests were not made"
