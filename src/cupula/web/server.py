"""Running the app on this computer's loopback address, and nowhere else."""

import os
import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from cupula.errors import InputError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8000


def listen(port: int | None) -> socket.socket:
    """A listening socket. Port 0 takes any free one, and so does None if the usual one is taken."""
    if port is None:
        with suppress(InputError):
            return listen(USUAL_PORT)
        return listen(0)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot use port {port}: {reason}. Choose another with --port.") from None
    # Connections inherit this. Without it, each response waits 40 ms between its head and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}"


def server_for(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="on",
        access_log=False,
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)
