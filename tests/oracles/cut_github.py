"""Cuts GitHub's OpenAPI description, on the standard input, down to what Prism needs for our tools."""

import json
import re
import sys

OURS = (
    r"/user/repos|/repos/{owner}/{repo}"
    r"(/(issues|pulls|actions/runs|actions/jobs)(/{\w+}(/(comments|merge|reviews|jobs|logs|rerun|cancel))?)?)?"
)

whole = json.load(sys.stdin)
paths = {path: item for path, item in whole["paths"].items() if re.fullmatch(OURS, path)}
components = {}


def keep_what_is_named_in(part):
    for kind, name in re.findall(r'"\$ref": "#/components/([^/]+)/([^"]+)"', json.dumps(part)):
        if name not in components.setdefault(kind, {}):
            components[kind][name] = whole["components"][kind][name]
            keep_what_is_named_in(components[kind][name])


keep_what_is_named_in(paths)
for operation in (operation for item in paths.values() for operation in item.values()):
    # GitHub ignores a key that is misspelt, and a test must not.
    for body in operation.get("requestBody", {}).get("content", {}).values():
        body["schema"]["additionalProperties"] = False
    # A few examples have their reference one level too deep.
    for examples in (
        body.get("examples", {})
        for answer in operation["responses"].values()
        for body in answer.get("content", {}).values()
    ):
        examples.update({name: one["value"] for name, one in examples.items() if "$ref" in (one.get("value") or {})})
json.dump({"openapi": whole["openapi"], "info": whole["info"], "paths": paths, "components": components}, sys.stdout)
