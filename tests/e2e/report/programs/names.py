"""Gives a function, its file, a class and a thread the name in the first argument."""

import sys
import threading

name = sys.argv[1]
kind = type(name.encode(errors="replace").decode(), (), {})


def work(value):
    return [kind() for _ in range(1000)]  # </script><img src=x onerror="document.title='run'">


renamed = type(work)(work.__code__.replace(co_qualname=name, co_filename=name), globals())
thread = threading.Thread(target=renamed, args=[kind()], name=name)
thread.start()
thread.join()
work(1)
