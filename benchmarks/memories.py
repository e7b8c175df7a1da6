"""A Hindsight server on loopback that only pages through one bank."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from benchmarks.writers import TIME


@contextmanager
def serving(texts: list[str]) -> Iterator[str]:
    memories = [{"id": f"m{n}", "text": text, "mentioned_at": TIME} for n, text in enumerate(texts)]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            url = urlsplit(self.path)
            query = dict(parse_qsl(url.query))
            is_banks = url.path.endswith("/banks")
            name, rows = ("banks", [{"bank_id": "shop"}]) if is_banks else ("items", memories)
            page = rows[int(query["offset"]) :][: int(query["limit"])]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({name: page, "total": len(rows)}).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
