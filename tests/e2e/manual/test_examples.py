"""Follows each page from top to bottom, and runs its commands and its code."""

import re

import pytest
from manual.following import Reader
from manual.pages import PAGES, blocks_of

PAGES_NOT_RUN = {
    "install.md": "It changes the system. The tests of installing do so in folders of their own.",
    "aarch64.md": "It needs a cross build, which has its own tests.",
    "design.md": "It has only drawings, and the scripts that run these tests.",
    "format.md": "It has only the layouts of chunks.",
}

LANGUAGES_NOT_RUN = {
    "text": "It is sample output, whose figures differ from run to run.",
    "ini": "It needs systemd.",
    "dockerfile": "It needs a Docker engine.",
}

# Each pattern is searched for in a command.
COMMANDS_NOT_RUN = {
    r"^(scripts/|bench/run |\(cd web |python3 -m pytest )": "It builds, tests or measures vmscope.",
    r"^(pip|gem|luarocks|sudo apt) install ": "The tests of the packages install them.",
    r"\bdocker ": "It needs a Docker engine.",
    r"\bnginx\b": "It needs the system's configuration. test_luajit_hosts.py runs one of its own.",
    r" wrk |^for route in ": "It loads a server on a fixed port, which may be taken.",
}

FOLLOWED = [page for page in PAGES if page not in PAGES_NOT_RUN and blocks_of(page)]


def is_run(command):
    return not any(re.search(pattern, command) for pattern in COMMANDS_NOT_RUN)


@pytest.mark.parametrize("page", FOLLOWED)
def test_a_reader_can_follow_the_page(page, tmp_path):
    with Reader(tmp_path, page) as reader:
        for block in blocks_of(page):
            if block.language in ("sh", "console"):
                reader.type_in(filter(is_run, block.commands))
            elif (page, block.language) == ("vm-authors.md", "c"):
                continue  # test_tiny_vm.py finds each of these in the example that it runs.
            elif block.language not in LANGUAGES_NOT_RUN:
                reader.try_code(block)


def test_every_reason_for_not_running_is_needed():
    blocks = [block for page in FOLLOWED for block in blocks_of(page)]
    commands = "\n".join(block.text for block in blocks if block.language == "sh")
    assert set(LANGUAGES_NOT_RUN) <= {block.language for block in blocks}
    assert [each for each in COMMANDS_NOT_RUN if not re.search(each, commands, re.M)] == []
