"""Serves HTTP beside 10,000 suspended tasks: async_server.py fastapi|streams DESCRIPTOR."""

import asyncio
import contextlib
import importlib
import socket
import sys


async def answer() -> dict[str, int]:
    await asyncio.sleep(0)
    return {"answer": 42}


async def serve_fastapi(listener: socket.socket) -> None:
    app = importlib.import_module("fastapi").FastAPI()
    app.get("/")(answer)
    uvicorn = importlib.import_module("uvicorn")
    await uvicorn.Server(uvicorn.Config(app, log_level="error")).serve([listener])


async def serve_streams(listener: socket.socket) -> None:
    """With no framework, the cost of a task's turn is as large a share as it gets."""

    async def converse(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")
                await writer.drain()

    await (await asyncio.start_server(converse, sock=listener)).serve_forever()


async def main(kind: str, descriptor: str) -> None:
    never = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        for _ in range(10_000):
            group.create_task(never.wait())
        serve = serve_fastapi if kind == "fastapi" else serve_streams
        await serve(socket.socket(fileno=int(descriptor)))
        never.set()


run = importlib.import_module("uvloop").run if sys.argv[1] == "fastapi" else asyncio.run
run(main(*sys.argv[1:]))
