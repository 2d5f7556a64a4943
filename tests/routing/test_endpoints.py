"""An embeddings endpoint on a loopback port, which also shows what the cache saves."""

import json
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Embeddings(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        self.server.keys.add(self.headers["authorization"])
        if self.server.faults:
            status, body = self.server.faults.pop()
        else:
            self.server.texts += texts
            data = [{"index": at, "embedding": bag(text)} for at, text in enumerate(texts)]
            status, body = 200, json.dumps({"data": data[::-1]})
        self.send_response(status)
        self.send_header("retry-after", "0")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments):
        pass


def bag(text):
    present = {zlib.crc32(word.encode()) % 64 for word in text.split()}
    return [float(slot in present) for slot in range(64)]


@pytest.fixture
def endpoint(own_cache):
    with ThreadingHTTPServer(("127.0.0.1", 0), Embeddings) as server:
        server.texts, server.faults, server.keys = [], [], set()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def route(reach, endpoint, write_project, shop, monkeypatch):
    monkeypatch.setenv("EMBEDDINGS_KEY", "key-0123456789")
    base = f"http://127.0.0.1:{endpoint.server_port}/v1/"
    semantic = {"embedding_model": "any", "api_base": base, "api_key": "${EMBEDDINGS_KEY}"}
    return lambda *arguments: reach("route", *arguments, "-c", write_project(shop, semantic))


def test_an_edit_encodes_only_what_it_changed(route, endpoint, shop):
    assert route("where is my parcel").out.startswith("orders")
    assert endpoint.keys == {"Bearer key-0123456789"}
    endpoint.texts.clear()
    shop["account"]["examples"] = ["unlock me"]
    assert route("unlock me now").out.startswith("account")
    assert endpoint.texts == ["unlock me", "unlock me now"]


def test_a_cached_damaged_or_missing_cache_gives_the_same_decision(route, own_cache):
    first = route("my parcel", "--format", "json").json
    (fitted,) = own_cache.glob("routers/*")
    written = fitted.stat().st_ino
    assert route("my parcel", "--format", "json").json == first
    assert fitted.stat().st_ino == written
    for path in own_cache.glob("*/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert route("my parcel", "--format", "json").json == first


def test_queries_are_never_written_to_the_cache(route, own_cache):
    route("my secret parcel")
    assert not any(b"secret parcel" in path.read_bytes() for path in own_cache.glob("*/*"))


def test_a_busy_endpoint_is_tried_again(route, endpoint):
    endpoint.faults = [(429, "slow down")]
    assert route("where is my parcel").code == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((401, "bad key key-0123456789"), "answered 401: bad key ***"),
        ((200, "<html>"), "data[].embedding"),
        ((200, '{"data": []}'), "data[].embedding"),
    ],
)
def test_a_failing_endpoint_is_an_error_and_never_another_model(route, endpoint, fault, message):
    endpoint.faults = [fault] * 50
    ran = route("where is my parcel")
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err


def test_the_model_option_overrides_the_endpoint(route, endpoint):
    assert route("where is my parcel", "--model", "none").out.startswith("orders")
    assert not endpoint.keys


def test_an_openai_model_without_a_key_says_so(reach, write_project, shop):
    root = write_project(shop, {"embedding_model": "text-embedding-3-small"})
    ran = reach("route", "hi", "-c", root)
    assert ran.code == 2
    assert "OPENAI_API_KEY" in ran.err
    assert "--model none" in ran.err
