"""Listening for receivers elsewhere: forwarders and `log_to_server` on TCP, csiread's datagrams on UDP."""

import errno
import math
import selectors
import shlex
import socket
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from threading import Event

from csisurvey.capture.forwarder import MAGIC, PORT, Backlog, Finding, key_id
from csisurvey.capture.peers import NO_PACKETS, STALL_S, BadPeer, BarePeer, ForwarderPeer, Hello, Peer, Run, read_hello
from csisurvey.capture.proof import Proof
from csisurvey.capture.source import Receiver, Sink, Source
from csisurvey.errors import SurveyError
from csisurvey.files import replacing
from csisurvey.pacing import paced_rounds
from csisurvey.radio.codecs.codec import Codec
from csisurvey.radio.codecs.registry import CODECS

LOOPBACK = "127.0.0.1"
UDP_PORT = 10010
MOST_PEERS = 64
MOST_PEERS_A_HOST = 32
MOST_RUNS = 4 * MOST_PEERS  # forwarders whose place in their stream is remembered
MOST_DATAGRAMS = 2048  # in one round, so that a flood cannot keep the source from stopping
READ_BYTES = 2**17  # from one peer in one round, so that none can starve the rest
# A round of reading costs much the same however little it finds. So the busier a listener is, the longer it gathers
# before the next: for so many times the last round's work, within these limits. Longer delays every fix.
GATHER_TIMES_WORK, SHORTEST_GATHER_S, LONGEST_GATHER_S = 8, 0.005, 0.025
TICK_S = 0.05  # how often quiet peers are pinged and checked for stalls
TAKEOVER_S = 2.0  # a connection this long silent gives way to a new one from the same receiver
UDP_BAN_S = 30.0
OTHER_KEY = Finding(
    "Its forwarder holds another key than this project's, so it is known only by its name and IP address. "
    "Save the forwarder from this project, and copy it there.",
    "",
    False,
)


def save_forwarder(path: Path, key: bytes = b"") -> None:
    """Write a copy of the forwarder, for the user to take to a receiver. With a key, only its owner can read it."""
    script = resources.files("csisurvey.capture").joinpath("forwarder.py").read_bytes()
    with replacing(path, private=bool(key)) as temporary:
        temporary.write_bytes(script.replace(b'\nKEY = ""', f'\nKEY = "{key.hex()}"'.encode()))


def _bind(kind: socket.SocketKind, host: str, port: int) -> socket.socket:
    if not 0 <= port < 2**16:
        raise SurveyError(f"{port} is not a port number.")
    try:
        if kind == socket.SOCK_STREAM:
            server = socket.create_server((host, port), backlog=MOST_PEERS)
        else:
            with socket.socket(socket.AF_INET, kind) as fresh:
                fresh.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
                fresh.bind((host, port))
                server = fresh.dup()
    except OSError as error:
        why = "another program, or another window, is using that port" if error.errno == errno.EADDRINUSE else error
        raise SurveyError(f"Cannot listen on {host}:{port}: {why}.") from error
    server.setblocking(False)
    return server


def _rounds(stop: Event) -> Iterator[None]:
    """Yield whenever a listener is to read, until it is stopped."""
    return paced_rounds(stop, GATHER_TIMES_WORK, SHORTEST_GATHER_S, LONGEST_GATHER_S)


@dataclass(eq=False)
class _Connection:
    socket: socket.socket
    host: str
    opened: float
    peer: Peer | None = None  # None until its first bytes say what it is
    greeting: bytes = b""
    proof: Proof | None = None  # once it has claimed to hold the project's key


class _Listener(Source):
    needs_acceptance = True

    def __init__(self, kind: socket.SocketKind, host: str, port: int) -> None:
        self._server = _bind(kind, host, port)
        self.host, self.port = self._server.getsockname()
        self.label = f"Network, {'TCP' if kind == socket.SOCK_STREAM else 'UDP'} {self.host}:{self.port}"
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._server, selectors.EVENT_READ)

    def close(self) -> None:
        self._selector.close()
        self._server.close()


class TcpSource(_Listener):
    """One port for forwarders and for bare log streams of any hardware, told apart by their first bytes.

    A forwarder that proves it holds `key` is known by its name and its radio. Any other goes by name and IP address.
    """

    def __init__(self, host: str = LOOPBACK, port: int = PORT, key: bytes = b"") -> None:
        super().__init__(socket.SOCK_STREAM, host, port)
        self.key = key
        self.runs: dict[str, Run] = {}  # by receiver's address
        self._connections: list[_Connection] = []

    def command(self, script: str = "forwarder.py", nexmon: bool = False) -> str:
        """Return what to run on a receiver so that it streams here."""
        command = f"sudo python3 {shlex.quote(script)} {self.host}{' --nexmon wlan0' if nexmon else ''}"
        return command if self.port == PORT else f"{command} --port {self.port}"

    def run(self, sink: Sink, stop: Event) -> None:
        ticked = 0.0
        for _ in _rounds(stop):
            ready = [key.data for key, _ in self._selector.select(TICK_S)]
            if None in ready:  # the listening socket has no connection attached
                self._accept(sink)
            due = abs(time.time() - ticked) > TICK_S
            if due:
                ticked = time.time()
            for connection in list(self._connections):
                try:
                    if connection in ready and connection in self._connections:
                        self._read(connection, sink)
                    if due and connection in self._connections:
                        self._tick(connection, sink)
                except BadPeer as reason:
                    self._drop(connection, sink, f"dropped because {reason}")
                except OSError as error:
                    self._drop(connection, sink, f"the connection broke: {error.strerror}")

    def codec_of(self, receiver: Receiver) -> Codec | None:
        run = self.runs.get(receiver.address)
        return run.codec if run else None

    def machine_findings(self, receiver: Receiver) -> list[Finding]:
        run = self.runs.get(receiver.address)
        return run.findings if run else []

    def keyless_address(self, receiver: Receiver) -> str:
        run = self.runs.get(receiver.address)
        return run.keyless_address if run else ""

    def close(self) -> None:
        for connection in self._connections:
            connection.socket.close()
        super().close()

    def _accept(self, sink: Sink) -> None:
        for _ in range(MOST_PEERS):
            try:
                accepted, (host, _) = self._server.accept()
            except (BlockingIOError, ConnectionError):
                return
            accepted.setblocking(False)
            accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            accepted.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option in ("TCP_KEEPIDLE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):  # notice a pulled cable within 20 s
                if hasattr(socket, option):
                    accepted.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), 4)
            connection = _Connection(accepted, host, time.time())
            self._connections.append(connection)
            self._selector.register(accepted, selectors.EVENT_READ, connection)
            self._enforce_limits(host, sink)

    def _enforce_limits(self, host: str, sink: Sink) -> None:
        """Past a limit, drop the oldest connection that has not said what it is, which may be the new one."""
        same_host = [connection for connection in self._connections if connection.host == host]
        for connections, most in ((same_host, MOST_PEERS_A_HOST), (self._connections, MOST_PEERS)):
            if len(connections) > most:
                connection = next(connection for connection in connections if connection.peer is None)
                self._drop(connection, sink, f"refused: over the limit of {most} connections")

    def _read(self, connection: _Connection, sink: Sink) -> None:
        data = connection.socket.recv(READ_BYTES)
        now = time.time()
        if not data:
            if connection.peer is None and not connection.greeting:  # someone checked that the port is open
                self._forget(connection)
            else:
                self._drop(connection, sink, "it closed the connection")
            return
        if connection.peer is None and connection.proof is None:
            connection.greeting += data
            data = self._identify(connection, sink, now)
        if connection.proof:
            self._read_sealed(connection, connection.proof, data, sink, now)
        elif connection.peer:
            connection.peer.take(data, sink, now)

    def _read_sealed(self, connection: _Connection, proof: Proof, data: bytes, sink: Sink, now: float) -> None:
        if contents := proof.unseal(data):
            peer = connection.peer or self._admit(connection, proof.hello, sink, now)
            peer.charge(Backlog.OVERHEAD * len(contents))
            peer.take(b"".join(contents), sink, now)

    def _identify(self, connection: _Connection, sink: Sink, now: float) -> bytes:
        """Give a connection its peer once its first bytes say which kind it is. Return the bytes for the peer."""
        may_be_forwarder = connection.greeting.startswith(MAGIC[: len(connection.greeting)])
        if not may_be_forwarder:
            receiver = self._bare(connection)
            self._claim(receiver, sink)
            connection.peer = BarePeer(receiver, now, connected=True)
            return connection.greeting
        greeted = read_hello(connection.greeting)
        if greeted is None:
            return b""
        hello, rest = greeted
        if self.key and hello.key_id == key_id(self.key):
            connection.proof = Proof(self.key, hello, connection.greeting.removesuffix(rest))
            connection.socket.sendall(connection.proof.challenge)
        else:
            self._admit(connection, hello, sink, now)
        return rest

    def _admit(self, connection: _Connection, hello: Hello, sink: Sink, now: float) -> Peer:
        """Give a forwarder its peer. Only a keyless address has an @ in its last part, so no name can fake a key."""
        keyless_address = f"{hello.name}@{connection.host}"
        receiver = Receiver(f"key/{hello.name}/{hello.radio}" if connection.proof else keyless_address, hello.name)
        earlier = self.runs.get(receiver.address)
        run = earlier if earlier and earlier.id == hello.run else Run(hello.run, [], CODECS[hello.hardware])
        self._claim(receiver, sink, resumed=run is earlier)
        run.greeted(hello)
        if connection.proof:
            run.keyless_address = keyless_address
        elif self.key and hello.key_id:
            run.findings.append(OTHER_KEY)
        self._remember(receiver.address, run)
        peer = connection.peer = ForwarderPeer(receiver, now, run)
        self._tick(connection, sink)
        return peer

    def _tick(self, connection: _Connection, sink: Sink) -> None:
        now = time.time()
        if connection.peer:
            if answer := connection.peer.tick(sink, now):
                connection.socket.sendall(answer)
        elif connection.greeting and now - connection.opened > STALL_S:
            raise BadPeer("it stalled in the middle of its greeting")
        elif (
            not connection.greeting and now - connection.opened > 1
        ):  # log_to_server says nothing until it hears a packet
            sink.deliver(self._bare(connection), NO_PACKETS)

    def _bare(self, connection: _Connection) -> Receiver:
        return Receiver(f"tcp/{connection.host}:{self.port}", connection.host)

    def _claim(self, receiver: Receiver, sink: Sink, resumed: bool = False) -> None:
        """Make room for a receiver, unless another live connection already speaks for it."""
        for other in list(self._connections):
            if other.peer and other.peer.receiver == receiver:
                if not resumed and time.time() - other.peer.heard_at < TAKEOVER_S:
                    raise BadPeer(f"{receiver.name} is connected already; each needs its own forwarder name or port")
                self._drop(other, sink, "it connected again")

    def _remember(self, address: str, run: Run) -> None:
        self.runs.pop(address, None)
        self.runs[address] = run
        if len(self.runs) > MOST_RUNS:
            del self.runs[next(iter(self.runs))]

    def _drop(self, connection: _Connection, sink: Sink, reason: str) -> None:
        if isinstance(connection.peer, BarePeer):
            connection.peer.release(sink, math.inf)
        sink.gone(
            connection.peer.receiver if connection.peer else Receiver(f"refused/{connection.host}", connection.host),
            reason,
        )
        self._forget(connection)

    def _forget(self, connection: _Connection) -> None:
        self._connections.remove(connection)
        self._selector.unregister(connection.socket)
        connection.socket.close()


class UdpSource(_Listener):
    """csiread's datagrams: one record each, without its length. A receiver is known by its IP address."""

    def __init__(self, host: str = LOOPBACK, port: int = UDP_PORT) -> None:
        super().__init__(socket.SOCK_DGRAM, host, port)
        self._peers: dict[str, BarePeer] = {}
        self._banned_until: dict[str, float] = {}

    def run(self, sink: Sink, stop: Event) -> None:
        for _ in _rounds(stop):
            self._selector.select(TICK_S)
            arrived = self._gather()
            now = time.time()
            self._banned_until = {host: until for host, until in self._banned_until.items() if until > now}
            for host in (arrived.keys() | self._peers.keys()) - self._banned_until.keys():
                self._serve(host, arrived.get(host, []), sink, now)

    def _gather(self) -> dict[str, list[bytes]]:
        arrived = defaultdict(list)
        for _ in range(MOST_DATAGRAMS):
            try:
                record, (host, _) = self._server.recvfrom(2**16)
            except BlockingIOError:
                break
            arrived[host].append(len(record).to_bytes(2) + record)
        return arrived

    def _serve(self, host: str, records: list[bytes], sink: Sink, now: float) -> None:
        receiver = Receiver(f"udp/{host}:{self.port}", host)
        if host not in self._peers and len(self._peers) + len(self._banned_until) >= MOST_PEERS:
            sink.gone(receiver, f"refused: over the limit of {MOST_PEERS} senders")
            return
        if host not in self._peers:
            self._peers[host] = BarePeer(receiver, now, connected=False)
        peer = self._peers[host]
        try:
            if records:
                peer.charge(Backlog.OVERHEAD * len(records))
                peer.take(b"".join(records), sink, now)
            else:
                peer.tick(sink, now)
        except BadPeer as reason:
            sink.gone(receiver, f"ignored for {UDP_BAN_S:.0f} s because {reason}")
            self._banned_until[host] = now + UDP_BAN_S
        if host in self._banned_until or now - peer.heard_at > UDP_BAN_S:
            del self._peers[host]
