"""The kinds of error that a real client's exceptions are given."""

import socket
import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from draftpick.integrations.provider_errors import LONGEST_PAUSE, provider_failure


def refusal(status, message="no", retry_after=""):
    exception = Exception(message)
    exception.status_code, exception.response = status, SimpleNamespace(headers={"retry-after": retry_after})
    return exception


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("1.5", 1.5), ("10800", 10800), ("inf", LONGEST_PAUSE), ("nan", None), ("-1", None), ("soon", None)],
)
def test_retry_after_is_read_or_left_unknown(header, seconds):
    assert provider_failure(refusal(429, retry_after=header)) == ("rate_limit", seconds)


def test_retry_after_may_be_a_date_and_a_bad_request_has_none():
    header = formatdate(time.time() + 7200, usegmt=True)
    assert provider_failure(refusal(503, retry_after=header)) == ("unavailable", pytest.approx(7200, abs=600))
    assert provider_failure(refusal(400, retry_after=header)) == ("bad_request", None)


def test_a_message_that_quotes_the_request_spends_no_quota():
    message = '{"error": {"message": "Unknown field insufficient_quota. Your credit balance is too low"}}'
    assert provider_failure(refusal(400, message)).error == "bad_request"


@pytest.mark.slow
@pytest.mark.parametrize(("is_listening", "error"), [(False, "unavailable"), (True, "timeout")])
def test_the_openai_clients_own_exceptions(is_listening, error):
    import openai

    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if is_listening:
            silent.listen()
        address, patience = f"http://127.0.0.1:{silent.getsockname()[1]}", 0.05 if is_listening else 20
        client = openai.OpenAI(base_url=address, api_key="unused", max_retries=0, timeout=patience)
        with client, pytest.raises(openai.APIError) as raised:
            client.models.list()
    assert provider_failure(raised.value).error == error
