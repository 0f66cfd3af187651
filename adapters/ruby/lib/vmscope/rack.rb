# frozen_string_literal: true

require_relative "../vmscope"

module VMScope
  # Rack middleware that makes each request a region, such as "GET /users/:id", in place of
  # those that vmscope names by route.
  #
  #   use VMScope::Rack
  #   use(VMScope::Rack) { |env| env["HTTP_HOST"] }
  class Rack
    # A path segment that is a number, a UUID or a long hexadecimal token.
    IDENTIFIER = %r{(?<=/)(?:\d+|[\h-]{16,})(?=[/.]|\z)}n

    # Names last as long as the process, and clients choose the paths.
    NAME_LIMIT = 1000
    LENGTH_LIMIT = 200

    def initialize(app, &namer)
      Requests.named_by_program = true
      @app = app
      @namer = namer
      @names = {}
    end

    def call(env)
      return @app.call(env) unless VMScope.recording?

      VMScope.region(bounded(@namer ? @namer.call(env) : route(env))) { @app.call(env) }
    end

    private

    def route(env)
      path = env["SCRIPT_NAME"].to_s.b + env["PATH_INFO"].to_s.b
      "#{env['REQUEST_METHOD'].to_s.b} #{path.gsub(IDENTIFIER, ':id')}"
    end

    def bounded(name)
      name = name.to_s.b[0, LENGTH_LIMIT].delete("\0")
      @names[name] ||= name if @names.size < NAME_LIMIT
      @names.fetch(name, "(other requests)")
    end
  end
end
