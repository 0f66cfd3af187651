"""An application for any Python server. A request to /remote sleeps, and so is not idle."""

import socketserver
import sys
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import Pool

OK = b"HTTP/1.0 200 OK\r\n\r\n"


def answer(path):
    if path == "/remote":
        time.sleep(0.1)  # planted: a slow upstream
    return b"ok"


def application(environ, start):
    start("200 OK", [])
    return [answer(environ["PATH_INFO"])]


async def asgi(scope, receive, send):
    from anyio import to_thread

    body = await to_thread.run_sync(answer, scope["path"])
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": body})


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        path = self.request.recv(4096).split()[1].decode()
        self.wfile.write(OK + answer(path))


def run_django(port):
    from django.conf import settings
    from django.core.management import execute_from_command_line

    settings.configure(DEBUG=True, WSGI_APPLICATION="waiter.application", ROOT_URLCONF="waiter")
    execute_from_command_line([__file__, "runserver", f"127.0.0.1:{port}"])


def run_pool(pool):
    with pool(2) as workers:
        for _ in range(3):
            list(workers.map(answer, ["/remote"]))


urlpatterns = []

if __name__ == "__main__":
    if sys.argv[1] == "socketserver":
        socketserver.ThreadingUnixStreamServer("socket", Handler).serve_forever()
    elif sys.argv[1] == "runserver":
        run_django(sys.argv[2])
    else:
        pools = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor, "pool": Pool}
        run_pool(pools[sys.argv[1]])
