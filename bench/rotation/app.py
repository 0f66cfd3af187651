"""A web application of the usual shape: it parses a query, sorts records, and renders them."""

import html
import json
import random
import re
import textwrap
from collections.abc import Callable
from urllib.parse import parse_qs, urlencode

RECORDS = [{"id": i, "title": f"<b>Item</b> number {i} " * 4} for i in range(60)]


def render(record: dict[str, object]) -> str:
    title = textwrap.shorten(re.sub("<[^>]*>", "", str(record["title"])), 40)
    return f'<a href="/?{urlencode({"id": record["id"]})}">{html.escape(title)}</a>'


def application(environ: dict[str, str], respond: Callable[..., object]) -> list[bytes]:
    count = int(parse_qs(environ["QUERY_STRING"]).get("n", ["8"])[0])
    chosen = sorted(random.sample(RECORDS, count), key=str)
    body = json.dumps({"links": [render(record) for record in chosen]}, indent=1).encode()
    respond("200 OK", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]
