import json
import logging
import signal
import socket
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import httpx
import pytest

from modewatch.services.server import access, api, listening
from modewatch.services.server.access import Tokens
from modewatch.services.server.api import MAX_BODY_BYTES
from modewatch.services.views.scene import Status
from modewatch.streaming.errors import InputError, StateError, StoppingError
from modewatch.streaming.limits import Outcomes, Rejection
from modewatch.streaming.sources.http import Receipt
from tests.services.stub_source import StubSource, verdict

TOKEN = "correct-horse"
READING = b'{"time": "2026-03-02T07:00:10Z", "intersection": "J3_4", "queues": {"north": 42.5}}'
PRIVATE_PATHS = [
    "/",
    "/static/page.js",
    "/metrics",
    "/api/v1/status",
    "/api/v1/intersections",
    "/api/v1/stream",
    "/api/v1/openapi.json",
    "/no-such-page",
]


def connect(url):
    return httpx.Client(base_url=url, trust_env=False, timeout=30)


def events(response):
    lines = (line.partition(": ")[2] for line in response.iter_lines() if line)
    return ((name, json.loads(next(lines))) for name in lines)


@pytest.fixture
def source():
    return StubSource()


@pytest.fixture
def client(source):
    with source.served() as url, connect(url) as client:
        yield client


@pytest.fixture
def guarded(source):
    with source.served(token=TOKEN) as url, connect(url) as client:
        yield client


def test_status_and_intersections_come_from_the_source(client, source):
    assert Status.model_validate_json(client.get("/api/v1/status").text) == source.current
    assert [v["scope"] for v in client.get("/api/v1/intersections").json()] == ["J1_1"]


def test_a_service_that_is_not_ready_is_still_alive_and_says_why(client, source):
    assert client.get("/readyz").status_code == 200
    source.reason = "the disk is full"
    ready = client.get("/readyz")
    assert (ready.status_code, ready.text) == (503, "the disk is full\n")
    assert client.get("/healthz").status_code == 200


def test_the_schema_is_served_without_a_docs_page(client):
    paths = client.get("/api/v1/openapi.json").json()["paths"]
    answers = paths["/api/v1/readings"]["post"]["responses"]
    assert set(answers) == {"200", "400", "409", "413", "422", "429", "503"}
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_the_stream_sends_each_status_once_and_heartbeats_between(client, source, monkeypatch):
    monkeypatch.setattr(api, "HEARTBEAT_S", 0)
    with client.stream("GET", "/api/v1/stream") as response:
        stream = events(response)
        assert next(stream)[1]["network"]["mode"] == "M2"
        assert next(stream)[0] == "heartbeat"
        source.change(network=verdict("M1", "two\n\nlines"))
        changed = next(data for name, data in stream if name == "status")
        assert changed["network"]["name"] == "two\n\nlines"


def test_shutdown_sends_the_last_status_and_ends_open_streams_cleanly(source, caplog):
    with source.served() as url:
        client = connect(url)
        stream = events(client.send(client.build_request("GET", "/api/v1/stream"), stream=True))
        next(stream)
        source.change(finished=True)
    assert [data["finished"] for name, data in stream if name == "status"] == [True]
    assert not caplog.records
    client.close()


@pytest.mark.parametrize(
    "content_type",
    ["application/json", "application/x-ndjson", "application/x-www-form-urlencoded", "text/plain"],
)
def test_readings_reach_the_source_whatever_their_content_type(client, source, content_type):
    body = READING + b"\n" + READING
    response = client.post("/api/v1/readings", content=body, headers={"Content-Type": content_type})
    assert response.status_code == 200
    assert source.bodies == [body]


@pytest.mark.parametrize(
    ("outcomes", "status_code"),
    [
        (Outcomes(accepted=1, rejected=5), 200),
        (Outcomes(duplicate=1, rejected=1), 200),
        (Outcomes(late=1), 200),
        (Outcomes(), 200),
        (Outcomes(rejected=2), 422),
    ],
)
def test_a_request_fails_only_when_every_reading_is_rejected(client, source, outcomes, status_code):
    source.answer = Receipt(outcomes=outcomes, rejections=[Rejection("line 1", "no time")])
    response = client.post("/api/v1/readings", content=READING)
    assert response.status_code == status_code
    assert Receipt.model_validate_json(response.text) == source.answer


@pytest.mark.parametrize(
    ("error", "status_code"), [(InputError, 400), (StateError, 409), (StoppingError, 503)]
)
def test_a_refused_body_is_answered_with_the_reason(client, source, error, status_code):
    source.answer = error("mend it so")
    response = client.post("/api/v1/readings", content=b"[")
    assert (response.status_code, response.json()) == (status_code, {"detail": "mend it so"})


def test_a_body_declared_too_large_is_refused_before_it_is_sent(client):
    head = "POST /api/v1/readings HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
    with socket.create_connection((client.base_url.host, client.base_url.port), 30) as link:
        link.sendall(head.format(MAX_BODY_BYTES + 1).encode())
        assert link.recv(12) == b"HTTP/1.1 413"


def test_a_chunked_body_is_held_to_the_same_limit(client, source):
    full = b" " * MAX_BODY_BYTES
    assert client.post("/api/v1/readings", content=iter([full, b" "])).status_code == 413
    assert source.bodies == []
    assert client.post("/api/v1/readings", content=iter([full])).status_code == 200


def test_an_upload_cut_short_stores_and_logs_nothing(source, caplog):
    head = b"POST /api/v1/readings HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n"
    with source.served() as url:
        address = httpx.URL(url)
        with socket.create_connection((address.host, address.port), 30) as link:
            link.sendall(head + b"Expect: 100-continue\r\n\r\n")
            assert link.recv(1024).startswith(b"HTTP/1.1 100")
            link.sendall(READING)
    assert (source.bodies, caplog.records) == ([], [])


def test_a_slow_submit_holds_up_no_other_request(client, source):
    entered, answer = threading.Event(), Future()

    def submit(body):
        entered.set()
        return answer

    source.submit = submit
    with ThreadPoolExecutor() as pool:
        posted = pool.submit(client.post, "/api/v1/readings", content=READING)
        try:
            assert entered.wait(30)
            assert client.get("/healthz").status_code == 200
        finally:
            answer.set_result(source.answer)
        assert posted.result().status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Host": "[broken"},
        {"Host": "elsewhere.example", "Origin": "http://elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_page_elsewhere_can_neither_read_nor_write(client, source, headers):
    assert client.get("/api/v1/status", headers=headers).status_code == 403
    assert client.post("/api/v1/readings", content=READING, headers=headers).status_code == 403
    assert source.bodies == []


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_the_services_own_page_may_write(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.post("/api/v1/readings", content=READING, headers=headers).status_code == 200


def test_with_a_token_only_health_checks_answer_without_it(guarded, source):
    assert {guarded.get(path).status_code for path in PRIVATE_PATHS} == {401}
    assert guarded.post("/api/v1/readings", content=READING).status_code == 401
    assert source.bodies == []
    assert guarded.get("/healthz").status_code == guarded.get("/readyz").status_code == 200


@pytest.mark.parametrize(
    "authorization", [b"Bearer wrong", b"Bearer", b"Basic a", b"Basic \xff", b"Bearer \xff"]
)
def test_a_wrong_or_malformed_token_is_refused(guarded, authorization):
    assert guarded.get("/metrics", headers={"Authorization": authorization}).status_code == 401


def test_the_token_admits_a_scraper_by_service_name_but_no_foreign_page(guarded):
    headers = {"Host": "modewatch:8000", "Authorization": f"Bearer {TOKEN}"}
    assert "modewatch_mode{" in guarded.get("/metrics", headers=headers).text
    foreign = headers | {"Origin": "http://elsewhere.example"}
    assert guarded.get("/metrics", headers=foreign).status_code == 403


def test_requests_beyond_the_rate_are_refused_and_not_stored(source, monkeypatch):
    monkeypatch.setattr(access, "MAX_BURST", 3)
    monkeypatch.setattr(access, "MAX_PER_S", 0)
    with source.served() as url, connect(url) as client:
        answers = [client.post("/api/v1/readings", content=b"{}") for _ in range(4)]
        assert client.get("/api/v1/status").status_code == 200
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert (len(source.bodies), answers[-1].headers["Retry-After"]) == (3, "1")


def test_the_token_never_reaches_a_log(source, caplog):
    caplog.set_level(logging.DEBUG)
    with source.served(token=TOKEN) as url, connect(url) as client:
        assert client.get("/", auth=("anyone", TOKEN)).status_code == 200
        assert client.get("/", params={"token": TOKEN}).status_code == 401
    served = [r.getMessage() for r in caplog.records if not r.name.startswith("http")]
    assert TOKEN not in "".join(served)


def test_the_page_may_load_nothing_inline_or_from_elsewhere(client):
    policy = client.get("/").headers["Content-Security-Policy"]
    sources = {word for rule in policy.split("; ") for word in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'", "'script'"}


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "modewatch.example"])
@pytest.mark.parametrize("token", ["", " "])
def test_an_open_address_needs_a_token(monkeypatch, host, token):
    monkeypatch.setenv("MODEWATCH_TOKEN", TOKEN)
    assert Tokens.for_host(host)
    monkeypatch.setenv("MODEWATCH_TOKEN", token)
    with pytest.raises(InputError, match="MODEWATCH_TOKEN"):
        Tokens.for_host(host)


def test_a_read_only_token_that_is_also_the_full_one_is_refused(monkeypatch):
    monkeypatch.setenv("MODEWATCH_TOKEN", TOKEN)
    monkeypatch.setenv("MODEWATCH_READ_TOKEN", TOKEN)
    with pytest.raises(InputError, match="are the same"), listening("127.0.0.1", 0):
        pass


def test_a_busy_or_impossible_port_is_refused_with_the_remedy(client, source):
    for port in (client.base_url.port, 70000):
        with pytest.raises(InputError, match=f"port {port}.*--port"), source.served(port=port):
            pass


def test_signals_stay_with_the_caller(source):
    before = signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)
    with source.served() as url, connect(url) as client:
        client.get("/healthz")
        assert (signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)) == before
