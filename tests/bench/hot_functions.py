"""Prints the functions that a short turn runs, for the linker to put side by side.

The system maps code in blocks of 64 KiB, so these few would otherwise bring in most of the binary.
Usage: hot_functions.py BINARY. The binary must have its symbols, and valgrind must be installed.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

CALLS = [
    ("read", {"path": "a.txt"}),
    ("grep", {"pattern": "one"}),
    ("edit", {"path": "a.txt", "old_string": "one", "new_string": "two"}),
    ("bash", {"command": "cat a.txt # a reader"}),
    ("bash", {"command": "echo three > b.txt"}),
]


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step = sum(message["role"] == "tool" for message in request["messages"])
        delta = {"content": "Done.\n"}
        if "tools" in request and step < len(CALLS):
            function = {"name": CALLS[step][0], "arguments": json.dumps(CALLS[step][1])}
            delta = {"tool_calls": [{"index": 0, "id": f"call_{step}", "function": function}]}
        usage = {"prompt_tokens": 1, "completion_tokens": 1}
        chunk = json.dumps({"choices": [{"delta": delta, "finish_reason": "stop"}], "usage": usage})
        body = f"data: {chunk}\n\ndata: [DONE]\n\n".encode()
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        )


server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
threading.Thread(target=server.serve_forever, daemon=True).start()
with tempfile.TemporaryDirectory() as home:
    project, settings = Path(home, "project"), Path(home, ".config/pairls/config.json")
    for path, text in [(project / "a.txt", "one\n"), (settings, '{"model": "generic_openai/scripted"}')]:
        path.parent.mkdir(parents=True)
        path.write_text(text)
    address = f"http://127.0.0.1:{server.server_port}/v1"
    environment = {"HOME": home, "PATH": os.environ["PATH"], "GENERIC_OPENAI_BASE_URL": address}
    options = ["--quiet", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
    traced = ["valgrind", *options, f"--callgrind-out-file={home}/trace.%p", os.path.abspath(sys.argv[1])]
    # Under valgrind pairls cannot start its supervisor, so that is run by itself. Its input stays open until it ends.
    lifeline, _other_end = os.pipe()
    for command in [["git", "init"], [*traced, "run", "--yes", "Go."], [*traced, "--supervise", ".", "--", "true"]]:
        run = subprocess.run(command, cwd=project, env=environment, stdin=lifeline, capture_output=True, check=False)
        if run.returncode:
            sys.exit(run.stderr.decode())
    lines = (line for trace in Path(home).glob("trace.*") for line in trace.read_text(errors="replace").splitlines())
    print(*sorted({line[3:].split("'")[0] for line in lines if line.startswith("fn=")}), sep="\n")
