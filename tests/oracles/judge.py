"""Has the vendors' own SDKs judge recorded exchanges: our requests, our scripted streams, and our AWS signatures."""

import base64
import copy
import functools
import json
import os
import re
import sys
import threading
import warnings
from http.server import BaseHTTPRequestHandler, HTTPServer

import anthropic
import jsonschema
import ollama
import openai
import pydantic
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer
from botocore.loaders import Loader
from botocore.model import ServiceModel
from botocore.validate import ParamValidator
from google import genai
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

BEDROCK = ServiceModel(Loader().load_service_model("bedrock-runtime", "service-2")).operation_model("ConverseStream")
HELLO = [{"role": "user", "content": "."}]


class Replay(BaseHTTPRequestHandler):
    stream = b""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(Replay.stream)

    def log_message(self, *_):
        pass


SERVER = HTTPServer(("127.0.0.1", 0), Replay)
ORIGIN = f"http://127.0.0.1:{SERVER.server_port}"
STRICT = {"base_url": ORIGIN, "api_key": "made-up", "max_retries": 0, "_strict_response_validation": True}


@functools.cache
def closed(params):
    """A validator that also refuses unknown keys, and looks inside lists, as pydantic's own would not."""
    schema = pydantic.TypeAdapter(params).json_schema()
    for part in [schema, *schema["$defs"].values()]:
        if "properties" in part:
            part.setdefault("additionalProperties", False)
    return jsonschema.Draft202012Validator(schema)


def check_shape(value, shape):
    """botocore's validator looks at neither enumerations nor patterns."""
    report = ParamValidator().validate(value, shape)
    if report.has_errors():
        sys.exit(report.generate_report())
    if shape.type_name == "string":
        assert value in (shape.enum or [value]) and re.fullmatch(shape.metadata.get("pattern", "(?s).*"), value), value
    elif shape.type_name == "list":
        for item in value:
            check_shape(item, shape.member)
    elif shape.type_name == "structure" and not shape.is_document_type:
        for name, item in value.items():
            check_shape(item, shape.members[name])


def frames(stream):
    buffer = EventStreamBuffer()
    buffer.add_data(stream)
    return [(frame.headers[":event-type"], json.loads(frame.payload)) for frame in buffer]


# Each of these checks a request, and returns the text and the calls that the SDK finds in the replayed stream.


def chat(body):
    for message in body["messages"]:
        # It goes back only to a server that has sent it.
        message.pop("reasoning_content", None)
    closed(CompletionCreateParamsStreaming).validate(body)
    with openai.OpenAI(**STRICT).chat.completions.stream(model="m", messages=HELLO) as stream:
        message = stream.get_final_completion().choices[0].message
    return message.content or "", [(call.function.name, call.function.arguments) for call in message.tool_calls or []]


def responses(body):
    closed(ResponseCreateParamsStreaming).validate(body)
    with openai.OpenAI(**STRICT).responses.stream(model="m", input=".") as stream:
        response = stream.get_final_response()
    return response.output_text, [(item.name, item.arguments) for item in response.output if hasattr(item, "call_id")]


def messages(body):
    closed(MessageCreateParamsStreaming).validate(body)
    with anthropic.Anthropic(**STRICT).messages.stream(model="m", max_tokens=1, messages=HELLO) as stream:
        blocks = stream.get_final_message().content
    text = "".join(block.text for block in blocks if block.type == "text")
    return text, [(block.name, block.input) for block in blocks if block.type == "tool_use"]


def bedrockmessages(body):
    assert body.pop("anthropic_version") == "bedrock-2023-05-31" and not {"model", "stream"} & set(body)
    assert all(isinstance(beta, str) for beta in body.pop("anthropic_beta", []))
    events = [json.loads(base64.b64decode(payload["bytes"])) for _, payload in frames(Replay.stream)]
    Replay.stream = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events).encode()
    return messages({**body, "model": "m", "stream": True})


def gemini(body):
    kinds = {
        "contents": list[genai.types.Content],
        "systemInstruction": genai.types.Content,
        "tools": list[genai.types.Tool],
        "generationConfig": genai.types.GenerationConfig,
    }
    for name, value in body.items():
        pydantic.TypeAdapter(kinds[name]).validate_json(json.dumps(value))
    client = genai.Client(vertexai=False, api_key="made-up", http_options={"base_url": ORIGIN})
    chunks = list(client.models.generate_content_stream(model="m", contents="."))
    parts = [part for chunk in chunks for part in chunk.parts or []]
    calls = [(part.function_call.name, part.function_call.args) for part in parts if part.function_call]
    return "".join(part.text or "" for part in parts if not part.thought), calls


def ollama_chat(body):
    ollama._types.ChatRequest.model_validate(body)
    # That lets any mapping pass for a message.
    for message in body["messages"]:
        images = [ollama.Image(value=image) for image in message.get("images", [])]
        ollama.Message.model_validate({**message, "images": images})
    parts = [chunk.message for chunk in ollama.Client(host=ORIGIN).chat(model="m", messages=HELLO, stream=True)]
    calls = [(call.function.name, call.function.arguments) for part in parts for call in part.tool_calls or []]
    return "".join(part.content for part in parts), calls


def converse(body):
    check_shape({**body, "modelId": "m"}, BEDROCK.input_shape)
    text, calls = "", []
    for kind, event in frames(Replay.stream):
        check_shape(event, BEDROCK.output_shape.members["stream"].members[kind])
        delta = event.get("delta", {})
        text += delta.get("text", "")
        if "start" in event:
            calls.append([event["start"]["toolUse"]["name"], ""])
        if "toolUse" in delta:
            calls[-1][1] += delta["toolUse"]["input"]
    return text, calls


JUDGES = {judge.__name__: judge for judge in (chat, responses, messages, bedrockmessages, gemini, converse)}
JUDGES["ollama"] = ollama_chat


def parsed(calls):
    return [(name, json.loads(arguments) if isinstance(arguments, str) else arguments) for name, arguments in calls]


def check_exchange(exchange):
    judge, body, said = JUDGES[exchange["api"].lower()], json.loads(exchange["body"]), exchange["said"]
    Replay.stream = base64.b64decode(exchange["stream"])
    text, calls = judge(copy.deepcopy(body))
    assert (text, parsed(calls)) == (said["text"], parsed(said["calls"])), (exchange["api"], text, calls)
    # A judge that takes anything would prove nothing.
    history = next(body[name] for name in ("messages", "input", "contents") if name in body)
    history[-1] = {"role": 7, "content": 7, "nonsense": True}
    Replay.stream = base64.b64decode(exchange["stream"])
    try:
        judge(body)
    except (jsonschema.ValidationError, pydantic.ValidationError, SystemExit):
        return
    sys.exit(f"a broken request passed for {exchange['api']}")


def check_signature(exchange):
    first, *lines = exchange["head"].strip().split("\r\n")
    method, target, _ = first.split(" ")
    headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
    signed = re.search("SignedHeaders=([^,]*)", headers["authorization"])[1].split(";")
    assert {"host", "x-amz-date", "x-amz-security-token"} <= set(signed)
    url, body = f"http://{headers['host']}{target}", exchange["body"].encode()
    request = AWSRequest(method, url, {name: headers[name] for name in signed}, body)
    request.context["timestamp"] = headers["x-amz-date"]
    credentials = Credentials(os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"])
    auth = SigV4Auth(credentials, "bedrock", os.environ["AWS_REGION"])
    signature = auth.signature(auth.string_to_sign(request, auth.canonical_request(request)), request)
    assert headers["authorization"].endswith(f"Signature={signature}"), target


def main():
    # Google's SDK only warns of a value that it does not know.
    warnings.simplefilter("error", UserWarning)
    threading.Thread(target=SERVER.serve_forever, daemon=True).start()
    with open(sys.argv[1]) as file:
        recorded = json.load(file)
    exchanges = [exchange for exchange in recorded if "api" in exchange]
    signed = [exchange for exchange in recorded if "AWS4-HMAC-SHA256" in exchange["head"]]
    for exchange in exchanges:
        check_exchange(exchange)
    for exchange in signed:
        check_signature(exchange)
    print(f"{len(exchanges)} exchanges and {len(signed)} signatures hold")


if __name__ == "__main__":
    main()
