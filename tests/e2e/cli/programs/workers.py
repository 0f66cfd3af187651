"""Four processes that each call `work` 10**N times when the file `round` says N."""

import os
import signal
import time


def work():
    pass


def other():
    pass


def serve(forks_late):
    done = None
    while (text := open("round").read()) != "end":
        if text == done:
            time.sleep(0.01)
            continue
        if forks_late and text == "1" and not os.fork():
            forks_late = False
        for _ in range(10 ** int(text)):
            work()
        other()
        done = text
        os.write(1, b"%d\n" % os.getpid())


if not os.fork():
    signal.signal(signal.SIGUSR2, signal.SIG_DFL)
    serve(False)
elif not os.fork():
    os.setsid()
    if not os.fork():
        signal.signal(signal.SIGUSR2, lambda *_: None)
        serve(False)
else:
    serve(True)
