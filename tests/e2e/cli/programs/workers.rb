# frozen_string_literal: true

# Four processes that each call `work` 10**N times when the file `round` says N.
def work; end
def other; end

def serve(forks_late)
  done = nil
  while (text = File.read("round")) != "end"
    next sleep(0.01) if text == done

    forks_late = false if forks_late && text == "1" && !fork
    (10**text.to_i).times { work }
    other
    done = text
    $stdout.syswrite("#{Process.pid}\n")
  end
end

fork do
  trap("USR2", "SYSTEM_DEFAULT")
  serve(false)
end
fork do
  Process.daemon(true, true)
  trap("USR2") { nil }
  serve(false)
end
serve(true)
