import pytest
from harness import LUAJITS, LUAS, PYTHONS, RUBIES, record

SECRETS = ["--password=HUSH", "--token", "HUSH", "API_KEY=HUSH", "postgres://ann:HUSH@db/shop"]
LOADS = "(loadstring or load)(\"password = 'HUSH'\")()"


@pytest.mark.parametrize(
    "command",
    [
        [PYTHONS["3.13"], "-c", "password = 'HUSH'"],
        [RUBIES["3.1"], "--disable-gems", "-e", "password = 'HUSH'", "--"],
        [LUAS["5.4"], "-e", LOADS, "empty.lua"],
        [LUAJITS["debian"], "-e", LOADS, "empty.lua"],
    ],
    ids=["python", "ruby", "lua", "luajit"],
)
def test_no_secret_reaches_the_profile(tmp_path, command):
    (tmp_path / "empty.lua").touch()
    profile = record(tmp_path, [*command, *SECRETS, "--port=80"], "--record", "calls")
    assert b"HUSH" not in profile.path.read_bytes()
    assert "HUSH" not in profile.run.stderr
    shown = profile.value("select command from processes").replace("'", "")
    assert shown.endswith(" ".join([*SECRETS, "--port=80"]).replace("HUSH", "***"))
