"""A byte stream to the guest program, made of one command in the container for each frame."""

import base64
import io
import json
import queue
import re
import secrets
import threading
import zlib

from longdesk.agent.harbor.container import Container
from longdesk.agent.harbor.installation import Installation
from longdesk.agent.harbor.relay import PRINTED_BYTES
from longdesk.core.processes import last_words
from longdesk.vm.guest import protocol

UNANSWERED = ("cancel", "quit")


class CommandStream:
    def __init__(self, container: Container, installation: Installation) -> None:
        self._container, self._installation = container, installation
        self._arrived: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unread = io.BytesIO(self._exchange("hello"))

    def recv(self, size: int, /) -> bytes:
        if not (data := self._unread.read(size)):
            self._unread = io.BytesIO(self._arrived.get())
        return data or self._unread.read(size)

    def sendall(self, frame: bytes, /) -> None:
        """The link sends whole frames. One that is slow to answer holds up no other."""
        threading.Thread(target=self._deliver, args=(frame,), daemon=True).start()

    def close(self) -> None:
        self._arrived.put(b"")

    def _deliver(self, frame: bytes) -> None:
        operation = json.loads(protocol.unpack(io.BytesIO(frame).read)[0])["op"]
        try:
            if operation in UNANSWERED:
                self._container.run(self._installation.relay("tell", self._argument(frame)))
            else:
                self._arrived.put(self._exchange("ask", self._argument(frame)))
        except OSError:
            self.close()  # The link dials again and repeats its requests, each with its old id.
        if operation == "quit":
            self.close()

    def _argument(self, frame: bytes) -> str:
        packed = zlib.compress(frame, 1)
        if len(packed) <= PRINTED_BYTES:
            return base64.b64encode(packed).decode()
        path = f"{self._installation.folder}/mail/{secrets.token_hex(8)}"
        self._container.upload(packed, path)
        return path

    def _exchange(self, *arguments: str) -> bytes:
        done = self._container.run(self._installation.relay(*arguments))
        try:
            if printed := re.search(r"<frame>([^<]+)</frame>", done.text):
                packed = base64.b64decode(printed[1])
            elif filed := re.search(r"<file>([0-9a-f]{16})</file>", done.text):
                path = f"{self._installation.folder}/mail/{filed[1]}"
                packed = self._container.download(path, protocol.MAX_FRAME)
                self._container.run(f"rm -f {path}")
            else:
                raise OSError(last_words(done.text))
            frame = zlib.decompressobj().decompress(packed, protocol.MAX_FRAME)
            return protocol.pack(*protocol.unpack(io.BytesIO(frame).read))
        except (ValueError, EOFError, zlib.error) as error:
            raise OSError("the container's answer is garbled") from error
