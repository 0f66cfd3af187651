"""Does what a reader of the manual would: types its commands, and tries its code."""

import contextlib
import os
import pty
import re
import select
import shlex
import shutil
import signal
import socket
import subprocess
import time
import zipfile
from base64 import b64encode
from pathlib import Path

from attaching import running, wait_until
from folders.rotated import MINUTE, SECOND, write_minute
from harness import (
    BUILD,
    DEPS,
    JAVAS,
    LUAJITS,
    LUAS,
    PYTHONS,
    RAKU,
    ROOT,
    RUBIES,
    VMSCOPE,
    Profile,
    execute,
    vmscope,
)
from java_programs import compiled
from lua_hosts import HOSTS
from pyroscope_stand_in import StandIn
from servers import serving

PROGRAMS = Path(__file__).parent / "programs"
MODULES = BUILD / "lib/vmscope"
HOUR = 60 * MINUTE
NOT_RECORDED = re.compile(r"^Error: ", re.MULTILINE)

TOOLS = {
    "vmscope": VMSCOPE,
    "lua": LUAS["5.4"],
    "luajit": LUAJITS["debian"],
    "ruby": RUBIES["3.1"],
    "python": PYTHONS["3.11"],
    "python3": PYTHONS["3.11"],
    "raku": RAKU,
    "uvicorn": DEPS / "python-servers/bin/uvicorn",
    "java": JAVAS["17"],
    "redis-server": HOSTS / "bin/redis-server",
    "haproxy": HOSTS / "sbin/haproxy",
}

# These would take long, or lie outside the test's folder or beyond the end of its short runs.
SMALLER = {
    r"/usr/share/lua/5\.1/pl\b": "src",
    r"/var/lib/shop": ".",
    # A server may fail if it is stopped while a second worker is still starting.
    r"(--workers|-w) \d": r"\1 1",
    r"--from [\d.]+s --to [\d.]+s": "--from 0s --to 60s",
}

# Each sample server listens on the file `socket`, as its configuration in `programs` says.
REQUESTS = {
    "puma": ["/"],
    "app:app": ["/"],
    "blog": ["/index"] * 4,
    "shop:app": ["/stock/1", "/invoice/1", *["/price"] * 100],
    "haproxy": ["/"],
    "redis-server": [],
}

# A fragment of code is tried after a prelude, which defines the names that it leaves to the reader.
INTERPRETERS = {"lua": ("lua", "lua"), "python": ("python", "py"), "ruby": ("ruby", "rb")}


class Reader(contextlib.ExitStack):
    """Works in a copy of `programs`, and fails on any command or code that does not succeed."""

    def __init__(self, folder, page):
        super().__init__()
        self.folder = folder
        self.page = page
        self.background = None
        shutil.copytree(PROGRAMS, folder, dirs_exist_ok=True)
        shutil.copy(serving.PROGRAMS / "blog.py", folder)
        (folder / "bin").mkdir()
        for name, path in TOOLS.items():
            (folder / "bin" / name).symlink_to(path)
        (folder / "build").symlink_to(BUILD)
        (folder / "examples").symlink_to(ROOT / "examples")
        # It is about noon in this zone, so that no test runs into midnight.
        self.zone_hours = 12 - time.gmtime().tm_hour
        self.env = {
            "PATH": f"{folder}/bin:/usr/bin:/bin",
            "TZ": f"NOON{-self.zone_hours:+}",
            "TERM": "xterm",
            "TMPDIR": str(folder),
            "XDG_CONFIG_HOME": str(folder / "config"),
            "XDG_STATE_HOME": str(folder),
            "UVICORN_UDS": "socket",
            "PYTHONPATH": str(MODULES / "python"),
            "RUBYLIB": str(MODULES / "ruby"),
        }

    def execute(self, *command, **env):
        result = execute(*command, cwd=self.folder, env=self.env | env, stdin=subprocess.DEVNULL)
        assert not NOT_RECORDED.search(result.stderr), command
        return result

    def type_in(self, commands):
        for command in commands:
            command = re.sub(r" +# .*", "", self.with_stand_ins(command))
            self.provide_inputs(command)
            if command.startswith("export "):
                self.env.update([shlex.split(command)[1].split("=", 1)])
            elif command.startswith("kill "):
                self.background.send_signal(signal.Signals["SIG" + command.split()[1][1:]])
            elif command.startswith("vmscope top "):
                self.watch(command)
            elif command.startswith("vmscope attach "):
                self.attach(command)
            elif server := next((name for name in REQUESTS if f" {name} " in f"{command} "), None):
                self.serve(command, REQUESTS[server])
            else:
                self.execute("sh", "-c", command)

    def with_stand_ins(self, command):
        for pattern, replacement in SMALLER.items():
            command = re.sub(pattern, replacement, command)
        if " 4242" in command:
            process = self.enter_context(running(PYTHONS["3.11"], PROGRAMS / "ticking.py"))
            command = command.replace(" 4242", f" {process.pid}")
        if "https://pyroscope.example.com" in command:
            pyroscope = self.enter_context(StandIn()).listen()
            if credentials := self.env.get("VMSCOPE_PUSH_CREDENTIALS"):
                pyroscope.authorization = f"Basic {b64encode(credentials.encode()).decode()}"
            command = command.replace("https://pyroscope.example.com", pyroscope.url)
        assert not re.search(r"://(?!127\.0\.0\.1:)", command), "A test reaches no other host."
        return command

    def provide_inputs(self, command):
        """Makes what a page takes for granted, unless one of its commands already has."""
        if "app.jar" in command and not (self.folder / "app.jar").exists():
            self.pack_jar()
        if not re.match(r"vmscope (report|html|export|query|diff|merge) ", command):
            return
        if " profiles " in command and not (self.folder / "profiles/.has-a-past").exists():
            self.write_past_profiles()
        for name in re.findall(r"(?<!-o) ([\w*-]+\.vms)\b", command):
            for path in {self.folder / name.replace("*", number) for number in "123"}:
                if not path.exists():
                    shutil.copy(self.stock_profile(), path)

    def stock_profile(self):
        path = self.folder / ".stock.vms"
        if not path.exists():
            record = ["--record", "calls,samples,live,gc"]
            self.execute(VMSCOPE, "run", "-o", path, *record, "--", "lua", "app.lua")
        return path

    def pack_jar(self):
        with zipfile.ZipFile(self.folder / "app.jar", "w") as jar:
            jar.writestr("META-INF/MANIFEST.MF", "Main-Class: App\n")
            for path in compiled().glob("App*.class"):
                jar.write(path, path.name)

    def write_past_profiles(self):
        """A minute at 03:10 yesterday and today, and one five minutes ago."""
        folder = self.folder / "profiles"
        folder.mkdir(exist_ok=True)
        now = int(time.time()) * SECOND
        night = now - (now + self.zone_hours * HOUR) % (24 * HOUR) + 3 * HOUR + 10 * MINUTE
        for run, start in enumerate((night - 24 * HOUR, night, now - 5 * MINUTE), 1):
            write_minute(folder, start, 0, "handle", run=run)
        (folder / ".has-a-past").touch()

    def start(self, command, output):
        process = subprocess.Popen(
            ["sh", "-c", f"exec {command}"],
            cwd=self.folder,
            env=os.environ | self.env,
            stdin=output if os.isatty(output) else subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        self.callback(end_group, process)
        return process

    @contextlib.contextmanager
    def until_interrupted(self, command):
        """Runs a command during the body, and then ends it as Ctrl-C does."""
        log = self.folder / "log"
        with log.open("w") as output:
            process = self.start(command, output.fileno())

        def wait_for(condition):
            wait_until(lambda: condition() or process.poll() is not None, f"`{command}` is ready")
            assert process.poll() in (None, 0), log.read_text()

        yield process, wait_for
        process.send_signal(signal.SIGINT)
        assert process.wait(serving.PATIENCE) in (0, -signal.SIGINT, 130), log.read_text()
        assert not NOT_RECORDED.search(log.read_text())
        assert re.search(r"Recorded: | of this run", log.read_text())

    def attach(self, command):
        profile = self.folder / "vmscope.vms"
        profile.unlink(missing_ok=True)
        with self.until_interrupted(command) as (_, wait_for):
            query = ["query", profile, "select count(*) from processes"]
            wait_for(lambda: vmscope(*query, status=None).stdout == "1\n")

    def serve(self, command, paths):
        """A command that ends in `&` goes on while the rest of the page is followed."""
        (self.folder / "socket").unlink(missing_ok=True)
        with contextlib.ExitStack() as stack:
            owner = self if command.endswith("&") else stack
            self.background, wait_for = owner.enter_context(
                self.until_interrupted(command.rstrip("&"))
            )
            wait_for(self.is_listening)
            for path in paths:
                serving.get(self.folder, path)

    def is_listening(self):
        with socket.socket(socket.AF_UNIX) as client:
            return client.connect_ex(f"{self.folder}/socket") == 0

    def watch(self, command):
        """Quits `top` once it has drawn a runtime's name."""
        ours, theirs = pty.openpty()
        self.callback(os.close, ours)
        self.callback(os.close, theirs)
        top, screen = self.start(command, theirs), bytearray()

        def read_on():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 65536))
            return top.poll() is not None

        wait_until(lambda: read_on() or b"Python 3" in screen, "top has drawn")
        os.write(ours, b"q")
        wait_until(read_on, "top has ended")
        assert top.returncode == 0, screen

    def try_code(self, block):
        if block.file_name:
            (self.folder / block.file_name).write_text(block.text)
        elif block.language == "sql":
            self.execute(VMSCOPE, "query", self.stock_profile(), block.text)
        elif block.language == "vim":
            (self.folder / "fragment.vim").write_text(block.text)
            nvim = ["nvim", "--clean", "--headless", "-S", "fragment.vim", "+quit"]
            assert self.execute(*nvim, LUA_CPATH=f"{MODULES}/luajit/2.1/?.so").stderr == ""
            assert Profile(self.folder / "nvim.vms").value("select count(*) from processes") == 1
        elif block.language == "c":
            (self.folder / "main.c").write_text(block.text)
            libraries = [f"{BUILD}/lib/libvmscope{part}.a" for part in ("-lua5.4", "")]
            headers = [f"-I{ROOT}/include", "-I/usr/include/lua5.4"]
            self.execute("cc", "-Wall", "-Werror", "main.c", *headers, *libraries, "-llua5.4")
            self.execute("./a.out")
        else:
            assert block.language in INTERPRETERS, f"neither run nor listed:\n{block}"
            self.try_fragment(block)

    def try_fragment(self, block):
        interpreter, extension = INTERPRETERS[block.language]
        fragment = self.folder / f"fragment.{extension}"
        fragment.write_text((PROGRAMS / f"prelude.{extension}").read_text() + block.text)
        if self.page == "luajit.md":
            interpreter = "luajit"
        if re.search(r"\.(start|profile)\b", block.text.replace("jit.opt.start", "")):
            self.execute(interpreter, fragment, LUA_CPATH=f"{MODULES}/lua/5.4/?.so")
        else:
            self.execute(VMSCOPE, "run", "--record", "live", "-o", "f.vms", interpreter, fragment)


def end_group(process):
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
