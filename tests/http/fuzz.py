"""Has schemathesis make requests from a running server's OpenAPI document: `fuzz.py ADDRESS TOKEN CHAT`."""

import os
import subprocess
import sys
from pathlib import Path

address, token, chat = sys.argv[1:]

Path("hooks.py").write_text(f"""
import itertools
import schemathesis

turns = itertools.count()

@schemathesis.hook
def before_call(context, case, **_):
    if case.path.endswith("/events"):
        case.query = {{**(case.query or {{}}), "follow": "false"}}
    # Most requests name a real chat, or they would get no further than that.
    for named in (case.path_parameters, case.body):
        if isinstance(named, dict) and isinstance(named.get("session"), str) and next(turns) % 4:
            if "delete" not in case.operation.label.lower():
                named["session"] = "{chat}"
    # Research is to fetch nothing.
    if isinstance(case.body, dict):
        case.body = {{name: value for name, value in case.body.items() if name != "from_url"}}
    # These would have the server ask a real provider or catalogue.
    if isinstance(case.body, dict) and case.path == "/rpc/model/list":
        case.body = {{**case.body, "refresh": False, "provider": "generic_openai"}}
""")

checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
command = [Path(sys.executable).with_name("schemathesis"), "run", f"http://{address}/openapi.json"]
command += ["--header", f"Authorization: Bearer {token}", "--checks", checks, "--phases", "coverage,fuzzing"]
command += ["--seed", "7", "--max-examples", os.environ.get("PAIRLS_EXAMPLES", "20"), "--suppress-health-check", "all"]
sys.exit(subprocess.run(command, env={**os.environ, "SCHEMATHESIS_HOOKS": "hooks"}, check=False).returncode)
