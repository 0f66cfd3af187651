# frozen_string_literal: true

module VMScope
  module Requests
    # Listens for the start of a controller's action, and names the request by the route to it.
    class RailsRoutes
      EVENT = "start_processing.action_controller"

      # A route with :controller or :action in its path lets the client try any number of them.
      ACTION_LIMIT = 10_000

      def initialize
        @patterns = {}
      end

      def start(_event, _id, payload)
        return unless Requests.wanted? && payload[:headers].respond_to?(:env)

        env = payload[:headers].env
        pattern = pattern_of(env)
        route = pattern ? Requests.prefix(env) + pattern : action_of(payload)
        Native.route_request(route, true)
      end

      def finish(_event, _id, _payload) = nil

      private

      def action_of(payload) = "#{payload[:controller]}##{payload[:action]}"

      # An engine's patterns lack the place where it is mounted, so its actions go by name.
      def pattern_of(env)
        routes = env["action_dispatch.routes"]
        return if routes.nil? || !routes.equal?(::Rails.application&.routes)

        found = patterns(routes, env["action_dispatch.request.path_parameters"].to_h)
        return found.each_key.first if found.size <= 1

        path = env["PATH_INFO"].to_s.b
        found.find { |_, regexp| !regexp.fixed_encoding? && regexp.match?(path) }&.first
      end

      def patterns(routes, parameters)
        action = parameters.values_at(:controller, :action)
        @patterns.clear if @patterns.size >= ACTION_LIMIT
        @patterns[action] ||=
          routes.routes.select { _1.defaults.values_at(:controller, :action) == action }
                .to_h { [_1.path.spec.to_s.delete_suffix("(.:format)"), _1.path.to_regexp] }
      end
    end
  end
end
