"""What the conformance suite runs as its client: pairls, set up for the scenario, with curl as the browser."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS = {
    "initialize": "/mcp list",
    "tools_call": '/mcp call tested add_numbers {"a": 2, "b": 3}',
    "elicitation-sep1034-client-defaults": "/mcp call tested test_client_elicitation_defaults",
    "sse-retry": "/mcp call tested test_reconnection",
}

scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
oauth = {key: given[key] for key in ("client_id", "client_secret") if key in given}
oauth["client_credentials"] = "client-credentials" in scenario
if scenario == "auth/basic-cimd":
    oauth["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"

with tempfile.TemporaryDirectory() as home:
    settings = Path(home, "settings.json")
    settings.write_text(json.dumps({"mcp": {"servers": [{"name": "tested", "url": sys.argv[-1], "oauth": oauth}]}}))
    environment = {"HOME": home, "PATH": os.environ["PATH"], "BROWSER": "curl --silent --location"}
    message = CALLS.get(scenario, "/mcp call tested test-tool")
    command = [os.environ["PAIRLS_BIN"], "run", "--yes", "--config", settings, message]
    sys.exit(subprocess.run(command, cwd=home, env=environment, stdin=subprocess.DEVNULL, check=False).returncode)
