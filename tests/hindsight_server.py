"""A Hindsight server on loopback, with the routes and paging of the real one."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote

TIME = "2026-09-01T10:00:00+00:00"


def memory(name, text=None, **fields):
    text = text or f"The shop retries payment {name} three times."
    return {"id": name, "text": text, "context": "", "date": "", "mentioned_at": TIME, **fields}


@dataclass
class Request:
    path: str
    query: dict
    authorization: str | None

    @property
    def offset(self):
        return int(self.query.get("offset", 0))


class HindsightServer:
    """Serves *banks*, a dict of lists of memories, inside a ``with`` block.

    `intercept` may answer a request instead, with a status, a body and headers.
    """

    def __init__(self, banks=None, *, key=None, prefix="", page_cap=None):
        self.banks = banks or {}
        self.key, self.prefix, self.page_cap = key, prefix, page_cap
        self.intercept: Callable = lambda request: None
        self.requests = []

    def __enter__(self):
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self._http.handle_error = lambda *_: None  # A client may hang up.
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.prefix}"
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def answer(self, request):
        if self.key and request.authorization != f"Bearer {self.key}":
            return 401, {"detail": "Authentication failed"}, {}
        match request.path.partition(f"{self.prefix}/v1/default/")[2].split("/"):
            case ["banks"]:
                return self._page(request, "banks", [{"bank_id": name} for name in self.banks])
            case ["banks", bank, "memories", "list"] if unquote(bank) in self.banks:
                return self._page(request, "items", self.banks[unquote(bank)])
        return 404, {"detail": "Not Found"}, {}

    def _page(self, request, field, entries):
        limit = int(request.query.get("limit", 100))
        limit = min(limit, self.page_cap or limit)
        page = entries[request.offset : request.offset + limit]
        return (
            200,
            {field: page, "total": len(entries), "limit": limit, "offset": request.offset},
            {},
        )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        server = self.server.owner
        path, _, query = self.path.partition("?")
        request = Request(path, dict(parse_qsl(query)), self.headers["Authorization"])
        server.requests.append(request)
        status, body, headers = server.intercept(request) or server.answer(request)
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
