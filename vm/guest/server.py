"""Answers the host's requests, and never does one twice."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
import traceback
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from . import disk, protocol
from .operations import DETACH_HOOKS, Call, DisplayLost, Refusal, find

KEPT_REPLIES = 128
DETACHED_AFTER_S = 5.0


def encode(header: dict[str, Any], payload: bytes = b"") -> bytes:
    text = protocol.carried(json.dumps(header, ensure_ascii=False))
    return protocol.pack(text.encode(errors="replace"), payload)


def decode(header: bytes) -> Any:
    return json.loads(protocol.uncarried(header.decode()))


class Peer:
    def __init__(self, output: int) -> None:
        self._file = open(output, "wb")  # noqa: SIM115
        self._lock = threading.Lock()

    def send(self, frame: bytes) -> None:
        # A host that has gone will ask again when it is back.
        with self._lock, suppress(OSError, ValueError):
            self._file.write(frame)
            self._file.flush()

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()


class Server:
    def __init__(self) -> None:
        self.instance = os.urandom(8).hex()
        self.attached = 0
        self.last_detached = time.monotonic()
        self._lock = threading.Lock()
        self._running: dict[str, Call] = {}
        self._replies: dict[str, Future[bytes]] = {}

    def serve(self, source: int, output: int) -> None:
        """Talk to one host until it goes. Closes both descriptors."""
        peer = Peer(output)
        with self._lock:
            self.attached += 1
        home, display = disk.real(os.path.expanduser("~")), os.environ.get("DISPLAY", "")
        hello = {"instance": self.instance, "home": home, "display": display}
        peer.send(encode({**hello, "system": sys.platform}))
        with open(source, "rb") as file, suppress(EOFError, OSError):
            while True:
                header, payload = protocol.unpack(file.read)
                self._handle(decode(header), payload, peer)
        peer.close()
        with self._lock:
            self.attached -= 1
            self.last_detached = time.monotonic()
        timer = threading.Timer(DETACHED_AFTER_S, self._clean_up_if_alone, [self.last_detached])
        timer.daemon = True
        timer.start()

    def clean_up(self) -> None:
        for call in list(self._running.values()):
            call.cancelled.set()
        for hook in DETACH_HOOKS:
            try:
                hook()
            except Exception:  # noqa: BLE001  (one hook must not keep the others from running)
                traceback.print_exc()

    def _clean_up_if_alone(self, since: float) -> None:
        if not self.attached and self.last_detached == since:
            self.clean_up()

    def _handle(self, request: dict[str, Any], payload: bytes, peer: Peer) -> None:
        name, key = request["op"], request.get("id", "")
        if name == "ping":
            peer.send(encode({"id": key}))
        elif name == "cancel":
            self._running.get(key, Call()).cancelled.set()
        elif name == "quit":
            self.clean_up()
            os._exit(0)
        else:
            with self._lock:
                reply = self._replies.get(key)
                if reply is None:
                    reply = self._replies[key] = Future()
                    self._running[key] = Call(payload, slowness=request["slowness"])
                    threading.Thread(target=self._work, args=(request, reply), daemon=True).start()
            reply.add_done_callback(lambda done: peer.send(done.result()))

    def _work(self, request: dict[str, Any], reply: Future[bytes]) -> None:
        key, repeatable = request["id"], False
        call = self._running[key]
        try:
            operation = find(request["op"])
            repeatable = operation.repeatable
            if request["instance"] != self.instance and not repeatable:
                raise Refusal(
                    "The guest program died during this action, so it may or may not have "
                    "happened. It was not repeated. Check before you try again."
                )
            value = operation.run(call, **request["arguments"])
            frame = encode({"id": key, "value": value}, call.reply_payload)
        except (Refusal, OSError) as error:
            frame = encode({"id": key, "error": "refused", "message": str(error)})
        except DisplayLost as error:
            frame = encode({"id": key, "error": "lost", "message": str(error)})
        except BaseException:  # noqa: BLE001  (the host must hear of it, or it would wait)
            frame = encode({"id": key, "error": "failed", "message": traceback.format_exc()})
        with self._lock:
            del self._running[key]
            if repeatable:
                del self._replies[key]
            for old in list(self._replies)[:-KEPT_REPLIES]:
                if old not in self._running:
                    del self._replies[old]
        reply.set_result(frame)
