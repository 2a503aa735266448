"""A network on loopback between clients and one server, which can be stalled and cut."""
from __future__ import annotations

import asyncio
import threading
from typing import Any


class End(asyncio.Protocol):
    """One side of a relayed connection. What it holds when either side closes is lost, as packets would be."""

    def __init__(self, network: Network, peer: End | None = None) -> None:
        self.network, self.peer, self.held = network, peer, b""

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        self.network.ends.add(self)
        if self.peer is None:
            self.dialling = self.network.loop.create_task(self.dial())

    async def dial(self) -> None:
        try:
            _, self.peer = await self.network.loop.create_connection(
                lambda: End(self.network, self), "127.0.0.1", self.network.server_port)
        except OSError:
            self.transport.abort()
            return
        if self.transport.is_closing():
            self.peer.transport.abort()
        else:
            self.data_received(b"")

    def data_received(self, data: bytes) -> None:
        self.held += data
        if self.peer and not self.network.stalled and not self.peer.transport.is_closing():
            self.peer.transport.write(self.held)
            self.held = b""

    def connection_lost(self, _: Exception | None) -> None:
        self.network.ends.discard(self)
        if self.peer:
            self.peer.transport.close()


class Network:
    def __init__(self, server_port: int) -> None:
        self.server_port, self.stalled = server_port, False
        self.ends: set[End] = set()
        self.loop = asyncio.new_event_loop()
        server = self.loop.run_until_complete(self.loop.create_server(lambda: End(self), "127.0.0.1", 0))
        self.port = server.sockets[0].getsockname()[1]
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def stall(self) -> None:
        self.stalled = True

    def resume(self) -> None:
        self.stalled = False
        self.loop.call_soon_threadsafe(lambda: [end.data_received(b"") for end in list(self.ends)])

    def cut(self) -> None:
        self.loop.call_soon_threadsafe(lambda: [end.transport.abort() for end in list(self.ends)])
