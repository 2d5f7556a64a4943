import asyncio
import gzip
import os
import socket
import ssl
import subprocess
import sys
import time
from contextlib import closing, suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core.errors import CallFailed, CallTimedOut
from reach_cli.core.sse import Event, EventParser
from tests.support.loopback import listening
from tests.support.mail_servers import write_certificate
from tests.support.scripted_server import hang, hang_up, respond


async def failure(outbound, url, method="POST", timeout=5, **options):
    with pytest.raises(CallFailed) as caught:
        await outbound.http.request(method, url, peer="them", timeout=timeout, json={}, **options)
    return caught.value


@pytest.mark.parametrize(
    ("step", "maybe_sent", "passing"),
    [
        (400, False, False),
        (404, False, False),
        (408, False, True),
        (409, True, False),
        (429, False, True),
        (500, True, True),
        (502, True, True),
        (503, True, True),
        (respond(503, Retry_After="1"), False, True),
        (respond(303, Location="/done"), True, False),
        (respond(307, Location="/elsewhere"), False, False),
        (hang_up, True, True),
    ],
)
async def test_a_failure_says_whether_the_call_may_have_arrived(
    outbound, scripted, step, maybe_sent, passing
):
    server = await scripted(step)
    error = await failure(outbound, server.url)
    assert (error.maybe_sent, error.passing) == (maybe_sent, passing)
    assert (len(server.heard), server.probes) == (1, [])


async def test_a_refused_connection_sent_nothing_and_shows_no_url(outbound, closed_url):
    error = await failure(outbound, f"{closed_url}/bot123:abc?key=hunter2")
    assert (error.maybe_sent, error.passing) == (False, True)
    assert error.message == "could not connect to them: connection refused"


async def test_a_timeout_is_in_doubt_only_once_connected(outbound, scripted):
    silent = await failure(outbound, (await scripted(hang)).url, timeout=0.7)
    assert isinstance(silent, CallTimedOut) and silent.maybe_sent
    with socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"https://127.0.0.1:{mute.getsockname()[1]}"
        no_handshake = await failure(outbound, url, timeout=1)
    assert isinstance(no_handshake, CallTimedOut) and not no_handshake.maybe_sent


@pytest.mark.parametrize("method", ["PUT", "DELETE", "POST"])
async def test_nothing_is_sent_again_when_a_kept_connection_is_lost(outbound, scripted, method):
    server = await scripted({}, hang_up, {})
    await outbound.http.request(method, server.url, peer="them", timeout=5, json={})
    assert (await failure(outbound, server.url, method)).maybe_sent
    assert len(server.heard) == 2


async def test_a_connection_that_the_server_closed_while_idle_is_not_used(outbound, scripted):
    async def answer_then_close(request):
        asyncio.get_running_loop().call_later(0.01, request.transport.close)
        return await respond(200, {})(request)

    server = await scripted(answer_then_close)
    for _ in range(2):
        assert (await outbound.http.request("POST", server.url, peer="them", timeout=5)).ok
        await asyncio.sleep(0.1)


async def test_no_cookie_or_proxy_comes_between_calls(outbound, scripted, monkeypatch, closed_url):
    monkeypatch.setenv("http_proxy", closed_url)
    server = await scripted(respond(200, {}, Set_Cookie="who=alice"))
    for _ in range(2):
        url = server.url.replace("127.0.0.1", "localhost")
        await outbound.http.request("POST", url, peer="them", timeout=5)
    assert "Cookie" not in server.heard[1].headers


async def test_the_size_limit_counts_unpacked_bytes(outbound, scripted):
    server = await scripted(respond(200, gzip.compress(b"0" * 10**6), Content_Encoding="gzip"))
    assert "more than 5,000 bytes" in (await failure(outbound, server.url, limit=5000)).message


@pytest.mark.parametrize("url", ["", "order", "ftp://127.0.0.1/x", "http://", "http://[::1"])
async def test_a_bad_url_sends_nothing(outbound, url):
    error = await failure(outbound, url)
    assert (error.maybe_sent, error.passing) == (False, False)


async def test_a_line_break_in_a_header_sends_nothing(outbound, scripted):
    server = await scripted({})
    error = await failure(outbound, server.url, headers={"X-Key": "a\r\nX-Admin: 1"})
    assert (error.maybe_sent, server.heard) == (False, [])


@pytest.fixture
async def raw_server():
    """Answers each request's head with the next of some bytes, after an optional pause."""
    servers = []

    async def start(*answers, pause=0, then_close=False):
        heads, waiting = [], list(answers)

        async def talk(reader, writer):
            with suppress(OSError, EOFError), closing(writer):
                while waiting:
                    heads.append(await reader.readuntil(b"\r\n\r\n"))
                    answer = waiting.pop(0)
                    await asyncio.sleep(pause if len(heads) == 1 else 0)
                    writer.write(answer)
                    if then_close:
                        return
                await asyncio.sleep(0.2)

        servers.append(await asyncio.start_server(talk, "127.0.0.1", 0))
        return f"http://127.0.0.1:{servers[-1].sockets[0].getsockname()[1]}", heads

    yield start
    for server in servers:
        server.close()


def ok(body):
    return b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)


@pytest.mark.parametrize(
    ("method", "answer", "body"),
    [
        ("GET", b"HTTP/1.1 103 Early Hints\r\n\r\n" + ok(b"a"), b"a"),
        ("GET", b"HTTP/1.0 200 OK\r\n\r\nuntil the end", b"until the end"),
        ("GET", b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", b"a"),
        ("DELETE", b"HTTP/1.1 204 No Content\r\n\r\n", b""),
        ("HEAD", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", b""),
    ],
)
async def test_every_way_of_framing_an_answer_is_read(outbound, raw_server, method, answer, body):
    url, _ = await raw_server(answer, then_close=True)
    assert (await outbound.http.request(method, url, peer="them", timeout=5)).body == body


@pytest.mark.parametrize(
    ("first", "pause"), [(ok(b"first"), 0.4), (ok(b"first")[:-2], 0), (ok(b"") + ok(b"first"), 0)]
)
async def test_no_call_gets_the_answer_to_another(outbound, raw_server, first, pause):
    url, _ = await raw_server(first, ok(b"second"), pause=pause)
    with suppress(CallTimedOut):
        await outbound.http.request("GET", url, peer="them", timeout=0.2)
    assert (await outbound.http.request("GET", url, peer="them", timeout=5)).body == b"second"


async def test_a_refusal_is_heard_before_a_large_body_has_left(outbound, raw_server):
    url, _ = await raw_server(b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n")
    request = outbound.http.request("PUT", url, peer="x", timeout=5, data=bytes(2**25), check=False)
    assert (await request).status == 413


@pytest.mark.parametrize(
    ("answer", "said"), [(b"SSH-2.0-OpenSSH\r\n", "not HTTP"), (ok(b"whole")[:-2], "was cut")]
)
async def test_a_broken_answer_is_in_doubt(outbound, raw_server, answer, said):
    error = await failure(outbound, (await raw_server(answer, then_close=True))[0])
    assert said in error.message and error.maybe_sent


async def test_the_url_gives_the_host_the_credentials_and_the_query(outbound, raw_server):
    url, heads = await raw_server(ok(b""))
    secured = url.replace("//", "//me:pw@") + "/a b?x=1#part"
    await outbound.http.request("POST", secured, peer="them", timeout=5, params={"y": "单&"})
    lines = heads[0].decode().split("\r\n")
    assert lines[0] == "POST /a%20b?x=1&y=%E5%8D%95%26 HTTP/1.1"
    assert {f"Host: {url[7:]}", "Authorization: Basic bWU6cHc=", "Content-Length: 0"} < set(lines)


async def test_a_body_that_stalls_is_a_timeout_and_never_a_short_answer(outbound, raw_server):
    url, _ = await raw_server(b"HTTP/1.0 200 OK\r\n\r\nthe first half", b"")
    assert isinstance(await failure(outbound, url, timeout=0.2), CallTimedOut)


async def test_a_certificate_is_trusted_only_once_it_is_named(outbound, tmp_path):
    write_certificate(tmp_path)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    # The trusted certificates are read once, when a process starts.
    program = """if True:
        import asyncio, sys
        from reach_cli.resilience.http import Http
        async def main(http):
            response = await http.request("GET", sys.argv[1], peer="x", timeout=9)
            sys.stdout.buffer.write(response.body)
            await http.close()
        asyncio.run(main(Http()))"""
    env = {**os.environ, "SSL_CERT_FILE": str(tmp_path / "cert.pem")}
    async with listening(respond(200, b"hello"), tls=tls) as url:
        error = await failure(outbound, url)
        command = [sys.executable, "-c", program, url]
        trusting = await asyncio.to_thread(subprocess.check_output, command, env=env)
    assert "SSL_CERT_FILE" in error.help and not error.maybe_sent
    assert trusting == b"hello"


async def test_retry_after_is_seconds_or_a_date(outbound, scripted):
    values = ["7", formatdate(time.time() + 60, usegmt=True), "soon", "nan", "-3"]
    server = await scripted(*(respond(429, Retry_After=value) for value in values))
    waits = [(await failure(outbound, server.url)).retry_after for _ in values]
    assert waits == [7, pytest.approx(60, abs=5), None, None, 0]


@given(
    st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r")), max_size=5),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 9),
)
def test_events_survive_any_cutting_of_the_bytes(texts, end, size):
    lines = [": comment"]
    for text in texts:
        lines += ["event: delta", *(f"data: {line}" for line in text.split("\n")), ""]
    wire = end.join([*lines, "data: unfinished", ""]).encode()
    parser = EventParser()
    found = [
        event for at in range(0, len(wire), size) for event in parser.feed(wire[at : at + size])
    ]
    assert found == [Event("delta", text) for text in texts]
