"""Checks recorded requests against Google's description of Gmail, and prints each mail as Python reads it."""

import base64
import email
import email.policy
import json
import re
import sys
from urllib.parse import parse_qsl

from googleapiclient.discovery_cache import get_static_doc

description = json.loads(get_static_doc("gmail", "v1"))


def methods_of(resource):
    yield from resource.get("methods", {}).values()
    for inner in resource.get("resources", {}).values():
        yield from methods_of(inner)


def check_body(body, kind):
    for key, value in body.items():
        field = description["schemas"][kind]["properties"][key]
        if "$ref" in field:
            check_body(value, field["$ref"])
        elif key == "raw":
            mail = email.message_from_bytes(base64.urlsafe_b64decode(value), policy=email.policy.strict)
            heads = {name: str(text) for name, text in mail.items()}
            print(json.dumps({**heads, "body": mail.get_content().replace("\r\n", "\n")}))


for verb, path, query, body in json.loads(sys.argv[1]):
    [method] = [
        method
        for method in methods_of(description)
        if method["httpMethod"] == verb and re.fullmatch(re.sub(r"{\w+}", "[^/]+", method["path"]), path[1:])
    ]
    for name, value in parse_qsl(query):
        assert value in method["parameters"][name].get("enum", [value]), (path, name, value)
    if verb == "POST":
        check_body(json.loads(body), method["request"]["$ref"])
