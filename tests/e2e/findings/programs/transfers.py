"""Two threads take two locks in opposite orders."""

import threading
from pathlib import Path

accounts, ledger = threading.Lock(), threading.Lock()
both_hold_one = threading.Barrier(2, Path("stuck").touch)


def debit():
    with accounts:
        both_hold_one.wait()
        ledger.acquire()  # planted: the ledger second


def audit():
    with ledger:
        both_hold_one.wait()
        accounts.acquire()  # planted: the accounts second


threads = [threading.Thread(target=job, name=job.__name__) for job in (debit, audit)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
