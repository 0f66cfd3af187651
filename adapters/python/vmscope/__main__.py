"""`python -m vmscope` is the command of this installation. Given a script, it profiles that."""

import os
import signal
import sys
from pathlib import Path


def _find_command() -> Path:
    # This file is in lib/vmscope/python/vmscope, under a prefix or a build folder.
    for prefix in Path(__file__).resolve().parents[4:5]:
        for command in (prefix / "bin/vmscope", prefix / "vmscope"):
            if command.is_file():
                return command
    sys.exit("vmscope: the command is not installed beside this module")


def _main(arguments: list[str]) -> None:
    if arguments and (arguments[0] in ("-m", "-c") or arguments[0].endswith(".py")):
        arguments = ["run", "--", sys.executable, *arguments]
    # Python ignores these, and the profiled program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    command = _find_command()
    os.execv(command, [str(command), *arguments])


if __name__ == "__main__":
    _main(sys.argv[1:])
