"""Slow and silent clients, against a server of our own on loopback."""

import asyncio
import socket
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from cupula.web import connections
from cupula.web.guards import Guards
from cupula.web.server import listen, server_for
from cupula.web.site import LOCAL

HEAD = b"POST / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
WHOLE = HEAD + b"Content-Length: 1\r\n\r\n0"
HALF_SENT = (b"", HEAD, HEAD + b"Content-Length: 9\r\n\r\n0")


async def wait_as_asked(request):
    await asyncio.sleep(float(await request.body()))
    return Response()


@pytest.fixture
def connect():
    """Starts the server at the first call, so that a test can change its limits before that."""
    app = Guards(Starlette(routes=[Route("/", wait_as_asked, methods=["POST"])]), LOCAL, False)
    with listen(0) as listener, ExitStack() as stack:
        server = server_for(app)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)

        def send(data):
            if not thread.is_alive():
                thread.start()
            client = stack.enter_context(socket.create_connection(listener.getsockname(), 30))
            client.sendall(data)
            return client

        yield send
        server.should_exit = True
        thread.join(30)


def reply(client):
    try:
        return client.recv(12)
    except ConnectionResetError:
        return b""


def test_a_half_sent_request_is_closed_and_a_slow_answer_is_not(connect, monkeypatch):
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 0.3)
    slow_answer, stalled = connect(WHOLE[:-1] + b"1"), [*map(connect, HALF_SENT)]
    dripping = connect(HEAD)
    with pytest.raises(ConnectionError):
        for _ in range(600):
            dripping.sendall(b"x")
            time.sleep(0.05)
    assert {*map(reply, stalled)} == {b""} and reply(slow_answer) == b"HTTP/1.1 200"


def test_half_sent_requests_give_way_to_a_whole_one(connect, monkeypatch, capfd):
    monkeypatch.setattr(connections, "MOST_CONNECTIONS", 10)
    monkeypatch.setattr(connections, "TIMEOUT_SECONDS", 600)
    stalled = [*map(connect, HALF_SENT * 20)]
    assert reply(connect(WHOLE)) == b"HTTP/1.1 200"
    assert {*map(reply, stalled[:30])} == {b""}
    assert {reply(connect(b"nonsense\r\n\r\n")) for _ in range(20)} == {b"HTTP/1.1 400"}
    assert len(capfd.readouterr().err.splitlines()) <= 1


def test_the_listener_outlives_a_client_that_hangs_up_as_it_is_accepted(connect, monkeypatch):
    loop = asyncio.ProactorEventLoop if sys.platform == "win32" else asyncio.SelectorEventLoop
    errors, accept = [ConnectionResetError()], loop.sock_accept

    async def fail_once(*arguments):
        if errors:
            raise errors.pop()
        return await accept(*arguments)

    monkeypatch.setattr(loop, "sock_accept", fail_once)
    assert reply(connect(WHOLE)) == b"HTTP/1.1 200" and not errors
