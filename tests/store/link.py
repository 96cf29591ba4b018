"""A network link on loopback that can be slow, or stall."""

import socket
import socketserver
import threading
import time
from contextlib import contextmanager, suppress


class Link(socketserver.ThreadingTCPServer):
    """Forwards to `endpoint`. All connections share `rate`, in bytes a second, on the way out."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, endpoint, rate=1e12):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.upstream, self.rate = ("127.0.0.1", int(endpoint.rpartition(":")[2])), rate
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._turn, self._free_at, self._flowing = threading.Lock(), 0.0, threading.Event()
        self._flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @contextmanager
    def stalled(self):
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def carry(self, size):
        self._flowing.wait()
        with self._turn:
            self._free_at = arrival = max(self._free_at, time.monotonic()) + size / self.rate
        time.sleep(max(arrival - time.monotonic(), 0))


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as upstream:
            back = threading.Thread(target=_pump, args=(upstream, self.request, int), daemon=True)
            back.start()
            _pump(self.request, upstream, self.server.carry)
            back.join()


def _pump(source, sink, carry):
    with suppress(OSError):
        while data := source.recv(2**16):
            carry(len(data))
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
