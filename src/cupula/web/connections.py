"""Accepting connections, so that slow or silent clients cannot use them all up.

uvicorn has no timeout for a half-sent request. asyncio's own listener floods the log when it runs
out of files, and on Windows it closes permanently if one client hangs up (CPython issue 93821).
"""

import asyncio
import os
import socket
import sys
from time import monotonic

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

TIMEOUT_SECONDS, SLOWEST_BYTES_A_SECOND = 20.0, 500
"""The defaults of Apache's mod_reqtimeout."""
MOST_CONNECTIONS = 500 if sys.platform == "win32" else min(500, os.sysconf("SC_OPEN_MAX") // 2)


class _Connection(H11Protocol):
    handshake: asyncio.Task[None]
    closes_at = 0.0
    _unsent = 0

    def data_received(self, data: bytes) -> None:
        self.allow(len(data) / SLOWEST_BYTES_A_SECOND)
        super().data_received(data)

    def allow(self, seconds: float) -> None:
        now = monotonic()
        self.closes_at = min(max(self.closes_at, now) + seconds, now + TIMEOUT_SECONDS)

    def note_progress(self) -> None:
        """Extend the deadline while the server is working, or the client is reading a reply."""
        unsent = self.transport.get_write_buffer_size() if self.transport else 0
        if unsent < self._unsent or not self.waits_for_client:
            self.allow(TIMEOUT_SECONDS)
        self._unsent = unsent

    @property
    def waits_for_client(self) -> bool:
        if not self.cycle or self.cycle.response_complete or self.flow.write_paused:
            return True
        return bool(self.cycle.more_body and not self.flow.read_paused)

    def drop(self) -> None:
        if self.transport:
            self.transport.abort()
        else:
            self.handshake.cancel()


class Server(uvicorn.Server):
    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._in_handshake: set[_Connection] = set()
        await super().startup([])
        jobs = [self._drop_the_slow(), *map(self._accept, sockets or ())]
        self._jobs = [*map(asyncio.create_task, jobs)]

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for job in self._jobs:
            job.cancel()
        await asyncio.wait(self._jobs)
        await super().shutdown(sockets)

    async def _accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            try:
                client, _ = await asyncio.get_running_loop().sock_accept(listener)
            except OSError:
                await asyncio.sleep(0.01)
                continue
            if len(self.server_state.connections) + len(self._in_handshake) >= MOST_CONNECTIONS:
                self._drop_the_slowest()
            connection = _Connection(self.config, self.server_state, self.lifespan.state)
            connection.allow(TIMEOUT_SECONDS)
            connection.handshake = asyncio.create_task(self._handshake(connection, client))
            self._in_handshake.add(connection)
            await asyncio.sleep(0)

    async def _handshake(self, connection: _Connection, client: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        try:
            # Without this, each response waits 40 ms between its head and body.
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await loop.connect_accepted_socket(lambda: connection, client, ssl=self.config.ssl)
        except OSError:
            client.close()
        finally:
            self._in_handshake.discard(connection)

    def _connections(self) -> set[_Connection]:
        made = self.server_state.connections
        return self._in_handshake | {each for each in made if isinstance(each, _Connection)}

    def _drop_the_slowest(self) -> None:
        if waiting := [each for each in self._connections() if each.waits_for_client]:
            slowest = min(waiting, key=lambda each: each.closes_at)
            slowest.drop()
            slowest.allow(TIMEOUT_SECONDS)  # or it would be chosen again while it closes

    async def _drop_the_slow(self) -> None:
        while True:
            await asyncio.sleep(TIMEOUT_SECONDS / 20)
            for connection in self._connections():
                connection.note_progress()
                if connection.closes_at < monotonic():
                    connection.drop()
