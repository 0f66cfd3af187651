# frozen_string_literal: true

# `vmscope run` has every Ruby load this through RUBYOPT. Whatever goes wrong here, the program
# must run, so this file keeps to syntax that any version of Ruby reads.
if ENV.key?("VMSCOPE_RUN")
  begin
    raise LoadError, "vmscope needs Ruby 3.1 or later" if RUBY_VERSION.to_f < 3.1

    require_relative "../vmscope"
    VMScope.const_get(:Native).start_under_command
  rescue ScriptError, StandardError => e
    $stderr.puts "vmscope: this Ruby process is not profiled: #{e.message}"
  end
end
