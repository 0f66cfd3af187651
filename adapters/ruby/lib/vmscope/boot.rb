# frozen_string_literal: true

# Under `vmscope run`, the loader has Ruby require this once it has found an adapter that loads.
# Whatever goes wrong here, the program must run.
begin
  require_relative "../vmscope"
  VMScope.const_get(:Native).start_under_command
rescue ScriptError, StandardError => e
  $stderr.puts "vmscope: this Ruby process is not profiled: #{e.message}"
end
