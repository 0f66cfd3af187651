"""A thread, a forked child and the parent each work, and then the child runs the arguments."""

import os
import sys
import threading


def größe():
    pass


def work():
    for _ in range(100):
        größe()


thread = threading.Thread(target=work)
thread.start()
thread.join()
child = os.fork()
work()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
sys.exit(os.waitpid(child, 0)[1])
