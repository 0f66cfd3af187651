import shlex

from folders.rotated import MINUTE, moment, write_minute
from harness import vmscope


def test_a_page_of_a_folder_has_its_labels_and_gives_commands_by_the_clock(tmp_path, page):
    folder, report = tmp_path / "profiles", tmp_path / "report.html"
    folder.mkdir()
    for number, function in enumerate(["early", "middle", "late"]):
        write_minute(folder, moment("2020-03-01 03:08") + number * MINUTE, number, function)
    vmscope("html", folder, "--from", "03:09Z", "-o", report)
    page.open(report, "overview?from=60")
    assert "env=prod" in page.text()
    command = shlex.split(page.text(".unheld code"))[1:]
    flat = vmscope(*command, "--view", "flat").stdout
    assert "late.lua" in flat and "middle.lua" not in flat
