import pytest
from attaching import attached, running, wait_until
from harness import vmscope

SERVICE = """
    import asyncio, sys
    async def older_than_the_recording(requests):
        while await requests.readline():
            print("answered", flush=True)
    async def main():
        requests = asyncio.StreamReader()
        protocol = asyncio.StreamReaderProtocol(requests)
        await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, sys.stdin)
        task = asyncio.create_task(older_than_the_recording(requests))
        await asyncio.sleep(0)
        print("ready", flush=True)
        await task
    asyncio.run(main())
"""


@pytest.mark.pythons("3.15", "3.14t")
def test_attaching_follows_the_tasks_that_are_there_already(python):
    awaited = "select count(*) from lines where function = 'older_than_the_recording' and await_ns"
    with (
        running(python.executable, python.script(SERVICE)) as service,
        attached(python.folder, service.pid, "--record", "samples,alloc") as profile,
    ):

        def has_awaited():
            assert service.ask("") == "answered"
            return vmscope("query", profile.path, awaited, status=None).stdout == "1\n"

        wait_until(has_awaited, "the old task's wait is in the profile")
    assert not profile.rows("select what from losses where what like 'allocations%'")
