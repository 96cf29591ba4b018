"""Servers on loopback, for input at URLs."""

import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

PASSWORD = "Sesame-0pen"


class Site(ThreadingHTTPServer):
    """Serves `pages`, a body and its headers for each path, with or without a query.

    With `secret` set, a request needs it in its query, or as the password of the user ann.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Pages)
        self.host, self.pages, self.secret, self.gets = f"127.0.0.1:{self.server_port}", {}, "", 0


class _Pages(BaseHTTPRequestHandler):
    def do_HEAD(self):
        site = self.server
        login = "Basic " + b64encode(f"ann:{site.secret}".encode()).decode()
        if site.secret not in self.path and self.headers["Authorization"] != login:
            return self.send_error(403)
        if not (page := site.pages.get(self.path) or site.pages.get(self.path.partition("?")[0])):
            return self.send_error(404)
        body, headers = page
        if wanted := self.headers["Range"]:
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            body = body[first : last + 1]
        self.send_response(206 if wanted else 200)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.server.gets += 1
        self.wfile.write(self.do_HEAD() or b"")

    def log_message(self, *_):
        pass


@contextmanager
def http_site():
    with Site() as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        site.shutdown()


@contextmanager
def ftp_host(folder):
    """Serves `folder` to the user ann, and to anonymous ones. Yields host:port."""
    users, done = DummyAuthorizer(), threading.Event()
    users.add_user("ann", PASSWORD, str(folder))
    users.add_anonymous(str(folder))
    handler = type("Handler", (FTPHandler,), {"authorizer": users, "auth_failed_timeout": 0})
    server = FTPServer(("127.0.0.1", 0), handler, ioloop=IOLoop())

    def serve():
        while not done.is_set():
            server.serve_forever(timeout=0.01, blocking=False, handle_exit=False)
        server.close_all()

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield f"127.0.0.1:{server.address[1]}"
    done.set()
    thread.join()
