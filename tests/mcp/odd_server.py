"""An MCP server with the faults that real ones have. Its argument picks one."""

import json
import os
import sys

FAULT = sys.argv[1] if sys.argv[1:] else ""
LONG = "x" * 70


def tool(name, **fields):
    return {"name": name, "description": f"Says {name}.", "inputSchema": {"type": "object"}, **fields}


PAGES = [
    [tool("echo"), tool("pid"), tool("env", annotations={"readOnlyHint": True})],
    [tool(LONG + "1"), tool(LONG + "2"), tool("either", inputSchema={"anyOf": [{"type": "object"}, {"type": "null"}]})],
    [tool("die"), tool("hang"), tool("grow"), tool("echo")],
]
if FAULT == "sloppy":
    TYPED = {"type": "object", "properties": {"count": {"type": "integer"}, "tags": {"type": "array"}}}
    PAGES = [[{"name": "bare"}, tool("broken", inputSchema="none"), tool("rows", inputSchema=TYPED, annotations=7)]]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def call(name, arguments):
    if name == "die":
        sys.exit("out of plums")
    if name == "grow":
        PAGES[0].append(tool("grown"))
        send(method="notifications/tools/list_changed")
    if name == "rows":
        return {"content": [{"type": "text", "text": "One row."}], "structuredContent": arguments}
    texts = {"pid": str(os.getpid()), "env": str(arguments.get("name", "") in os.environ)}
    return {"content": [{"type": "text", "text": texts.get(name, f"{name} got {json.dumps(arguments)}")}]}


def answer(method, params):
    if method == "initialize":
        about = {"name": "odd", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        page = int(params.get("cursor") or 0)
        following = "1" if FAULT == "circular" else str(page + 1) if page + 1 < len(PAGES) else None
        return {"tools": PAGES[page], "nextCursor": following}
    return call(params["name"], params.get("arguments", {}))


print("A line of logging, where none belongs", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    if "id" in request and FAULT != "mute" and params.get("name") != "hang":
        send(id=request["id"], result=answer(request["method"], params))
