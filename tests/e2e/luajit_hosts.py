"""Programs for nginx, Neovim and wrk, in each of which `planted` is the slow function."""

import contextlib
import http.server
import re
import threading

PLANTED = """
local function planted(text, rounds)
  local hash = 0
  for _ = 1, rounds do
    for i = 1, #text do hash = (hash * 31 + text:byte(i)) % 1000003 end
  end
  return hash
end
"""

NGINX_APP = f"""{PLANTED}
local app = {{}}
function app.hash() ngx.say(ngx.var.uri:upper(), planted(ngx.var.uri, 100000)) end
function app.chat() for i = 1, 15000 do ngx.say(i % 10) end end
function app.worker() ngx.say(ngx.worker.pid()) end
return app
"""

NGINX_LOCATIONS = "\n".join(
    f"location /{name} {{ content_by_lua_block {{ app.{name}() }} }}"
    for name in ("hash", "chat", "worker")
)

NEOVIM_PLUGIN = f"""{PLANTED}
vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.split(("line,"):rep(2000), ","))
function Check()
  local lines
  for _ = 1, 100 do lines = vim.api.nvim_buf_get_lines(0, 0, -1, false) end
  return planted(lines[1], 3000000) + #lines
end
"""

WRK_SCRIPT = f"""{PLANTED}
local count = 0
function setup(thread) count = count + 1 thread:set("id", count) end
function request() return wrk.format("GET", "/" .. id .. "/" .. planted("text", 300000)) end
"""


class _Listener(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.paths.add(self.path)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def listener():
    """Gives a URL for wrk, and the set of paths that it has asked for."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Listener) as server:
        server.paths = set()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/", server.paths
        finally:
            server.shutdown()


def leader(profile):
    """The first function in the summary's table of all code."""
    summary = profile.report()
    found = re.search(r"\nAll code.*\n.*function.*\n(?: *[\d.]+% +~?[\d.]+ \w+){2} +(\S+)", summary)
    return found[1] if found else summary


def tables_made(profile, function):
    return profile.value(
        f"select sum(count) from allocations where function = '{function}' and type = 'table'"
    )


def live_tables(profile, function):
    """Those that it made, in the last census."""
    return profile.value(
        f"select total(count) from live where function = '{function}' and type = 'table' "
        "and census = (select id from censuses where reason != 'peak' order by time_ns desc)"
    )
