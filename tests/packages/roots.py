"""Runs commands in another root folder, where nothing of the checkout is to be seen."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from harness import DEPS, execute

PROGRAMS = Path(__file__).parent / "programs"
# Each program calls `work` this often.
PLANTED_CALLS = 25
PLANTED_QUERY = "select sum(calls) from functions where function like '%work'"

_ENTER = """
root=$1 shared=$2; shift 2
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
[ -z "$shared" ] || mount --bind -o ro "$shared" "$root$shared"
exec env -i HOME=/root LANG=C.UTF-8 PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    unshare --root="$root" --wd=/work "$@"
"""


@dataclass
class Root:
    folder: Path
    # Whether the runtimes from conda-forge are there, under their usual paths.
    has_dependencies: bool = False

    def __post_init__(self):
        for name in ("/proc", "/dev", "/tmp", *[DEPS] * self.has_dependencies):
            self.path(name).mkdir(parents=True, exist_ok=True)
        shutil.copytree(PROGRAMS, self.path("/work"))

    def path(self, inside):
        return self.folder / Path("/work", inside).relative_to("/")

    def words(self, *command):
        shared = DEPS if self.has_dependencies else ""
        return ["unshare", "--mount", "sh", "-ec", _ENTER, "-", self.folder, shared, *command]

    def run(self, *command, **options):
        return execute(*self.words(*command), **options)

    def output(self, *command):
        return self.run(*command).stdout

    def files(self, under):
        return set(self.path(under).rglob("*"))

    def calls_in(self, vmscope, profile):
        return int(self.output(vmscope, "query", profile, PLANTED_QUERY))

    def calls_counted(self, vmscope, *command, record="calls"):
        """Leaves the profile in /work/vmscope.vms."""
        self.path("vmscope.vms").unlink(missing_ok=True)
        assert self.output(vmscope, "run", "--record", record, "--", *command) == "done\n"
        return self.calls_in(vmscope, "vmscope.vms")
