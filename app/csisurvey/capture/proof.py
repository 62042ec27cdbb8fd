"""Checking that a forwarder holds the project's key. `forwarder.Seal` is the other half.

The key shows which receiver is speaking. It does not hide the packets, and says nothing of who sent a Wi-Fi frame.
docs/protocol.md describes the exchange.
"""

import hmac
import secrets

from csisurvey.capture.forwarder import CHALLENGE, NONCE_BYTES, SEALED, TAG_BYTES, Seal
from csisurvey.capture.peers import BadPeer, Hello, next_message

KEY_BYTES = 32


def new_key() -> bytes:
    return secrets.token_bytes(KEY_BYTES)


class Proof:
    """One connection's challenge, and the check of all that follows it."""

    def __init__(self, key: bytes, hello: Hello, greeting: bytes) -> None:
        nonce = secrets.token_bytes(NONCE_BYTES)  # fresh, so that a recording of another connection proves nothing
        self.hello = hello
        self.challenge = CHALLENGE + nonce
        self._seal = Seal(key, nonce, greeting)
        self._inbox = b""

    def unseal(self, data: bytes) -> list[bytes]:
        """Take what has arrived, and return the content of each whole message. Any such message is proof."""
        data = self._inbox + data
        start = 0
        contents = []
        while message := next_message(data, start):
            kind, body, start = message
            tag, content = body[:TAG_BYTES], body[TAG_BYTES:]
            if kind != SEALED or not hmac.compare_digest(tag, self._seal.next_tag(content)):
                raise BadPeer("it sent something that was not sealed with the project's key")
            contents.append(content)
        self._inbox = data[start:]
        return contents
