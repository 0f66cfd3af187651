# frozen_string_literal: true

module VMScope
  # Makes each request of a Rack application a region that is named by its route.
  #
  # Hooks go into single objects and subclasses, never in front of a framework's class: a program
  # that later wraps the same method with `alias` would recurse for ever.
  module Requests
    # Extends Rack::Builder, which every server uses to read config.ru.
    module BuilderClass
      def new(...)
        return super if !Requests.wanted? || Native.inside_request?

        # Its block calls `map` while it is being initialised.
        builder = allocate.extend(Builder)
        builder.__send__(:initialize, ...)
        builder
      end
    end

    # Extends each builder.
    module Builder
      def map(path, ...)
        Requests.mapped(path)
        @vmscope_hook = Application
        super
      end

      def to_app = Requests.watch(super, @vmscope_hook || Endpoint)
    end

    # Stands before the `call` of one application, which stays the object that it was.
    module Application
      def call(env)
        return super unless Requests.wanted?

        Native.inside_request(env["REQUEST_METHOD"]) { super }
      end
    end

    # The same for an application with no `map` inside it.
    module Endpoint
      def call(env)
        return super unless Requests.wanted?

        Native.inside_request(env["REQUEST_METHOD"]) do
          Native.route_request(Requests.any_path(env), !Requests.router?)
          super
        end
      end
    end

    # Included in each subclass of Sinatra::Base.
    module SinatraRoutes
      private

      def route_eval
        route = env["sinatra.route"] if Requests.wanted?
        Native.route_request(Requests.prefix(env) + route.partition(" ").last, true) if route
        super
      end
    end

    @mapped = []
    @prefixes = {}

    class << self
      # VMScope::Rack names requests itself.
      attr_writer :named_by_program

      def wanted? = Native.recording_here? && !@named_by_program

      # True once a framework is known that will name the route.
      def router? = @router

      def builder_defined(builder) = builder.extend(BuilderClass)

      def sinatra_subclassed(subclass)
        @router = true
        subclass.include(SinatraRoutes)
      end

      def mapped(path)
        prefix = path.to_s.sub(%r{\Ahttps?://[^/]*}, "").chomp("/").b
        @mapped |= [prefix] unless prefix.empty?
      end

      def watch(app, hook)
        return app unless wanted?

        watch_rails if defined?(::Rails::Application) && defined?(::ActiveSupport::Notifications)
        app.singleton_class.prepend(hook) unless app.frozen?
        app
      end

      # SCRIPT_NAME may come from the client, so it must be made of what `map` was given.
      def prefix(env) = prefix_and_any_path(env).first

      def any_path(env) = prefix_and_any_path(env).last

      private

      def prefix_and_any_path(env)
        name = env["SCRIPT_NAME"].to_s
        @prefixes.fetch(name) do
          known = @prefixes.size < 1000 && /\A#{Regexp.union(@mapped)}{0,4}\z/n.match?(name.b)
          known ? @prefixes[name] = [name.dup, "#{name}/*"] : ["", "/*"]
        end
      end

      def watch_rails
        return if @rails

        require_relative "rails_routes"
        @router = true
        @rails = ::ActiveSupport::Notifications.subscribe(RailsRoutes::EVENT, RailsRoutes.new)
      end
    end
  end

  private_constant :Requests
end
