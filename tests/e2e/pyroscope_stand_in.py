"""A server on loopback that applies Pyroscope's rules for a push, at its default limits.

The rules are those of pkg/validation and pkg/distributor in its source.
"""

import gzip
import json
import re
import ssl
import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG, DISCONNECT = "hang", "disconnect"
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Invalid(Exception):
    pass


def require(condition, reason):
    if not condition:
        raise Invalid(reason)


def take_number(data, at):
    number = shift = 0
    while data[at] & 0x80:
        number, shift, at = number | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def fields(data):
    """The values of a protocol buffer, by the number of their field."""
    found, at = defaultdict(list), 0
    while at < len(data):
        key, at = take_number(data, at)
        value, at = take_number(data, at)
        if key & 7 == 2:
            value, at = data[at : at + value], at + value
        found[key >> 3].append(value)
    return found


def numbers(data):
    at = 0
    while at < len(data):
        number, at = take_number(data, at)
        yield number


@dataclass
class Pushed:
    labels: dict
    types: list  # As Grafana names them.
    start_ns: int
    pprof: bytes


def check_labels(pairs):
    labels = {name.replace(".", "_"): value for name, value in pairs}
    require(len(labels) == len(pairs), "duplicate label name")
    require(len(labels) <= 30, "too many label names")
    require(NAME.fullmatch(labels.get("__name__", "")), "invalid metric name")
    require(labels.get("service_name"), "service name is not provided")
    for name, value in labels.items():
        require(NAME.fullmatch(name) and len(name) <= 1024, "invalid label name")
        require(len(value.encode()) <= 2048, "label value too long")
    return labels


def check_samples(profile, texts, pairs):
    require(len(profile[2]) <= 16000, "the profile exceeds the samples count limit")
    functions = {fields(function)[1][0] for function in profile[5]}
    locations = {place[1][0]: fields(place[4][0])[1][0] for place in map(fields, profile[4])}
    require(set(locations.values()) <= functions, "a location has no function")
    tags = set()
    for sample in map(fields, profile[2]):
        stack = list(numbers(sample[1][0]))
        require(len(stack) <= 1000, "the server would cut this stack")
        require(locations.keys() >= set(stack), "a sample has no location")
        require(len(list(numbers(sample[2][0]))) == len(profile[1]), "sample value length mismatch")
        tags.add(tuple(sample[3]))
    # The labels of a sample become those of its series.
    for group in tags:
        check_labels(pairs + [(texts[tag[1][0]], texts[tag[2][0]]) for tag in map(fields, group)])


def accept(body):
    [series] = map(fields, fields(body)[1])
    pairs = [(pair[1][0].decode(), pair[2][0].decode()) for pair in map(fields, series[1])]
    labels = check_labels(pairs)
    [pprof] = (fields(sample)[1][0] for sample in series[2])
    plain = gzip.decompress(pprof)
    require(len(plain) <= 2 << 20, "the profile exceeds the burst that the rate limit allows")
    profile = fields(plain)
    texts = [text.decode() for text in profile[6]]
    require(texts[0] == "" and profile[11], "no empty string, or no period type")
    *columns, period = (
        f"{texts[kind[1][0]]}:{texts[kind[2][0]]}" for kind in map(fields, profile[1] + profile[11])
    )
    require("-" not in "".join(columns), "sample type contains -")
    require(-3600 < profile[9][0] / 1e9 - time.time() < 600, "outside of the ingestion window")
    if any(column.startswith("alloc_") for column in columns):
        require(labels.get("__delta__") == "false", "the server would subtract the last profile")
    check_samples(profile, texts, pairs)
    types = [f"{labels['__name__']}:{column}:{period}" for column in columns]
    return Pushed(labels, types, profile[9][0], pprof)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        server.requests.append((time.monotonic(), self.headers, body))
        fault = server.faults.pop(0) if server.faults else server.lasting_fault
        if fault == HANG:
            server.closing.wait()
        elif fault != DISCONNECT:
            self.answer(*(fault or self.judge(body)))

    def judge(self, body):
        if self.path != "/push.v1.PusherService/Push":
            return 404, "page not found"
        if self.headers["Content-Type"] != "application/proto":
            return 415, "unsupported media type"
        if self.headers["Authorization"] != self.server.authorization:
            return 401, f"who is {self.headers['Authorization']}?"
        try:
            self.server.accepted.append(accept(body))
        except (Invalid, ValueError, LookupError) as error:
            return 400, repr(error)
        return 200, None

    def answer(self, status, message, headers=None):
        body = json.dumps({"code": "unknown", "message": message}).encode() if message else b""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class StandIn(ThreadingHTTPServer):
    """It holds its port from the start, but refuses connections until `listen`.

    A fault is HANG, DISCONNECT, or the arguments of Handler.answer.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.authorization = self.lasting_fault = self.thread = None
        self.faults, self.requests, self.accepted = [], [], []
        self.closing = threading.Event()

    def listen(self, certificate=None, key=None):
        self.server_activate()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, key)
            self.socket = context.wrap_socket(self.socket, server_side=True)
            self.url = self.url.replace("http:", "https:")
        self.thread = threading.Thread(target=self.serve_forever, args=(0.02,))
        self.thread.start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        if self.thread:
            self.shutdown()
        self.server_close()
