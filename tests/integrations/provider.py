"""An OpenAI-compatible server on loopback. The first part of a request's path says how it behaves."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 10, "completion_tokens": 20, "total_tokens": 30}
PRICE = 10 * 0.001 + 20 * 0.002
REFUSALS = {
    "429-spent": {
        "message": "No more this month",
        "type": "insufficient_quota",
        "code": "insufficient_quota",
    },
    "400-spent": {"message": "Your credit balance is too low.", "type": "invalid_request_error"},
}


class Provider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.served = []
        self.bodies = []
        self.released = threading.Event()

    def deployment(self, name, group="chat", **parameters):
        """`name` starts with a behaviour: good, hang, an HTTP status, or for streams cut, empty or stall."""
        return {
            "model_name": group,
            "model_info": {"id": name},
            "litellm_params": {
                "model": "openai/small",
                "api_base": f"http://127.0.0.1:{self.server_port}/{name}",
                "api_key": "unused",
                "input_cost_per_token": 0.001,
                "output_cost_per_token": 0.002,
                **parameters,
            },
        }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name = self.path.split("/")[1]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.served.append(name)
        self.server.bodies.append(body)
        behaviour = name.partition("-")[0]
        if behaviour == "hang":
            self.server.released.wait(30)
        with suppress(ConnectionError):
            if behaviour.isdigit():
                self.send_json({"error": REFUSALS.get(name, {"message": name})}, int(behaviour))
            elif body.get("stream"):
                self.stream(name, behaviour)
            elif self.path.endswith("embeddings"):
                self.send_json({"data": [{"index": 0, "embedding": [0.5]}], "model": "small", "usage": USAGE})
            else:
                choice = {"message": {"role": "assistant", "content": name}, "finish_reason": "stop"}
                self.send_json(reply("chat.completion", choice, usage=USAGE))

    def send_json(self, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if self.path.startswith("/429-told"):
            self.send_header("Retry-After", "120")
        elif self.path.split("/")[1].endswith("-long"):
            self.send_header("Retry-After", "10800")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def stream(self, name, behaviour):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for letter in "" if behaviour == "empty" else name:
            self.send_event(reply("chat.completion.chunk", {"delta": {"content": letter}}))
        if behaviour == "stall":
            self.server.released.wait(30)
        if behaviour in ("cut", "empty"):
            self.send_event({"error": {"message": "cut short", "code": 500}})
            return
        self.send_event(reply("chat.completion.chunk", {"delta": {}, "finish_reason": "stop"}, usage=USAGE))
        self.wfile.write(b"data: [DONE]\n\n")

    def send_event(self, event):
        self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *arguments):
        pass


def reply(kind, choice, **more):
    return {
        "id": "1",
        "object": kind,
        "created": 1,
        "model": "small",
        "choices": [{"index": 0, **choice}],
        **more,
    }
