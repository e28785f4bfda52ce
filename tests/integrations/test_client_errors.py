"""The kinds of error that a real client's exceptions are given."""

import asyncio
import socket
import threading
import time
from contextlib import closing
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from draftpick import Selector
from draftpick._base.failures import LONGEST_PAUSE, failure_of
from tests.clock import NOON, Clock
from tests.integrations.support import errors


def refusal(status, message="no", retry_after=""):
    exception = Exception(message)
    exception.status_code, exception.response = status, SimpleNamespace(headers={"retry-after": retry_after})
    return exception


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("1.5", 1.5), ("10800", 10800), ("inf", LONGEST_PAUSE), ("nan", None), ("-1", None), ("soon", None)],
)
def test_retry_after_is_read_or_left_unknown(header, seconds):
    assert failure_of(refusal(429, retry_after=header)) == ("rate_limit", seconds)


def test_retry_after_may_be_a_date_and_a_bad_request_has_none():
    header = formatdate(time.time() + 7200, usegmt=True)
    assert failure_of(refusal(503, retry_after=header)) == ("unavailable", pytest.approx(7200, abs=600))
    assert failure_of(refusal(400, retry_after=header)) == ("bad_request", None)


def test_a_message_that_quotes_the_request_spends_no_quota():
    message = '{"error": {"message": "Unknown field insufficient_quota. Your credit balance is too low"}}'
    assert failure_of(refusal(400, message)).error == "bad_request"


@pytest.mark.parametrize("name", ["code", "status"])
def test_a_number_on_the_users_own_exception_is_no_status(name):
    assert failure_of(type("WrongAnswer", (Exception,), {name: 500})()) is None


def test_the_reply_of_the_users_own_server_says_only_what_its_cause_does():
    from starlette.exceptions import HTTPException

    reply = HTTPException(502, "the answer is not JSON")
    assert failure_of(reply) is None
    reply.__cause__ = refusal(429)
    assert failure_of(reply).error == "rate_limit"


class Refusing(BaseHTTPRequestHandler):
    """The first part of the path is a status, or "hang" or "drop"."""

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        behaviour = self.path.split("/")[1]
        if behaviour == "hang":
            self.server.released.wait(30)
        elif behaviour != "drop":
            self.send_response(int(behaviour))
            self.send_header("Retry-After", "40")
            self.end_headers()
            self.wfile.write(b'{"error": {"message": "no"}}')

    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def urls():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as server, socket.socket() as shut:
        server.released = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        shut.bind(("127.0.0.1", 0))
        ports = {"shut": shut.getsockname()[1]}
        yield lambda behaviour: f"http://127.0.0.1:{ports.get(behaviour, server.server_port)}/{behaviour}"
        server.released.set()
        server.shutdown()


def openai(url, timeout):
    from openai import OpenAI

    with OpenAI(base_url=url, api_key="unused", max_retries=0, timeout=timeout) as client:
        client.embeddings.create(input="", model="small")


def anthropic(url, timeout):
    from anthropic import Anthropic

    with Anthropic(base_url=url, api_key="unused", max_retries=0, timeout=timeout) as client:
        client.messages.create(messages=[], model="small", max_tokens=1)


def google(url, timeout):
    from google.genai import Client

    with Client(api_key="unused", http_options={"base_url": url, "timeout": int(timeout * 1000)}) as client:
        client.models.count_tokens(model="small", contents="Hello")


def google_cloud(url, timeout):
    import requests
    from google.api_core.exceptions import from_http_response

    raise from_http_response(requests.post(url, timeout=timeout))


def botocore(url, timeout):
    from botocore.config import Config
    from botocore.session import Session

    config = Config(read_timeout=timeout, retries={"total_max_attempts": 1}, defaults_mode="legacy")
    keys = {"aws_access_key_id": "unused", "aws_secret_access_key": "unused"}
    client = Session().create_client("bedrock-runtime", "us-east-1", endpoint_url=url, config=config, **keys)
    with closing(client):
        client.converse(modelId="small")


def httpx(url, timeout):
    import httpx

    httpx.post(url, timeout=timeout, verify=False).raise_for_status()


def requests(url, timeout):
    import requests

    requests.post(url, timeout=timeout).raise_for_status()


def aiohttp(url, timeout):
    from aiohttp import ClientSession, ClientTimeout

    async def post():
        async with ClientSession(timeout=ClientTimeout(timeout), raise_for_status=True) as session:
            await session.post(url)

    asyncio.run(post())


def urllib(url, timeout):
    urlopen(url, b"", timeout)


@pytest.mark.slow
@pytest.mark.parametrize(
    "call", [openai, anthropic, google, google_cloud, botocore, httpx, requests, aiohttp, urllib]
)
def test_a_block_records_a_clients_own_exceptions(urls, call):
    expected = {
        "429": ("rate_limit", True),
        "503": ("unavailable", True),
        "400": ("bad_request", False),
        "shut": ("unavailable", False),
        "drop": ("unavailable", False),
        "hang": ("timeout", False),
    }
    found = {}
    for behaviour in expected:
        selector = Selector(["a"], clock=Clock())
        try:
            with selector.task(task_type="x"):
                call(urls(behaviour), 0.05 if behaviour == "hang" else 20)
        except Exception as error:
            if isinstance(error, ImportError):  # The test then skips.
                raise
        found[behaviour] = *errors(selector), selector.paused == {"a": NOON + 40}
    assert found == expected


@pytest.mark.slow
def test_a_providers_code_outranks_the_status():
    from botocore.exceptions import ClientError

    throttled = {"Error": {"Code": "ThrottlingException"}, "ResponseMetadata": {"HTTPStatusCode": 400}}
    assert failure_of(ClientError(throttled, "Converse")).error == "rate_limit"
    in_a_stream = refusal(200)
    in_a_stream.body = {"type": "error", "error": {"type": "overloaded_error"}}
    assert failure_of(in_a_stream).error == "unavailable"
