"""Requests become regions, named by route, with no change to the program."""

import pytest
from servers.serving import RAILS, load, serving

# Both versions load Debian's gems, which are plain Ruby.
RACK = """
    $VERBOSE = nil
    gems = "/usr/share/rubygems-integration/all/gems"
    $LOAD_PATH.concat(Dir["#{gems}/{rack,sinatra,mustermann,ruby2_keywords}-*/lib"])
    require "rack"
    def request(app, verb, path, env = {})
      base = { "REQUEST_METHOD" => verb, "PATH_INFO" => path, "SCRIPT_NAME" => "",
               "QUERY_STRING" => "", "SERVER_NAME" => "localhost", "SERVER_PORT" => "80",
               "rack.input" => StringIO.new, "rack.errors" => StringIO.new,
               "rack.url_scheme" => "http" }
      app.call(base.merge(env)).first
    end
    require "stringio"
    def respond = [200, {}, ["ok"]]
"""


def counts(profile):
    return dict(profile.rows("select name, count from regions"))


def test_a_plain_application_is_named_by_method_and_mapped_prefix(ruby, mode):
    profile = ruby.record(
        RACK
        + """
    plain = ->(env) { env["PATH_INFO"] == "/fail" ? raise("failed") : respond }
    single = Rack::Builder.app { run plain }
    mapped = Rack::Builder.app { map("/api") { map("/v1") { run ->(_) { respond } } } }
    ["/users/1", "/secret"].each { request(single, "GET", _1) }
    request(single, "BREW", "/", "SCRIPT_NAME" => "/from-a-header")
    request(single, "PUT", "/fail") rescue nil
    statuses = ["/api/v1/a", "/api/v1/b", "/missing"].map { request(mapped, "POST", _1) }
    report(statuses:, same: single.equal?(plain))
    """,
        mode,
    )
    assert profile.facts == {"statuses": [200, 200, 404], "same": True}
    assert counts(profile) == {
        "GET /*": 2,
        "OTHER /*": 1,
        "PUT /*": 1,
        "POST /api/v1/*": 2,
        "POST /*": 1,
    }


def test_a_library_can_still_wrap_the_builder_and_the_application_with_aliases(ruby):
    profile = ruby.record(
        RACK
        + """
    class App; def call(_) = respond; end
    app = Rack::Builder.app { run App.new }
    Rack::Builder.class_eval { alias_method :plain, :to_app; def to_app = plain }
    App.class_eval { alias_method :plain, :call; def call(env) = plain(env) }
    report(statuses: [app, Rack::Builder.app { run App.new }].map { request(_1, "GET", "/") })
    """,
        None,
    )
    assert (profile.facts, counts(profile)) == ({"statuses": [200, 200]}, {"GET /*": 2})


@pytest.mark.statistical(only_bounds=True)
def test_sinatra_names_requests_by_their_patterns(old_ruby, mode):
    profile = old_ruby.record(
        RACK
        + """
    require "sinatra/base"
    def work = spin(20)
    class Shop < Sinatra::Base
      get("/items/:id") { work; "item" }
      post("/items") { halt 201 }
    end
    app = Rack::Builder.app { map("/shop") { run Shop } }
    statuses = %w[/shop/items/1 /shop/items/two /shop/none].map { request(app, "GET", _1) }
    statuses << request(Shop, "POST", "/items")
    report(statuses:)
    """,
        mode,
        gems=True,
    )
    assert profile.facts == {"statuses": [200, 200, 404, 201]}
    assert counts(profile) == {"GET /shop/items/:id": 2, "GET /shop/*": 1, "POST /items": 1}
    inside = "select cpu_ns from regions where name = 'GET /shop/items/:id'"
    assert profile.value(inside) >= profile.of("Object#work", "total_cpu_ns") > 0
    assert profile.losses() == {}


@pytest.mark.statistical(only_bounds=True)
def test_rails_names_requests_by_their_patterns(old_ruby):
    profile = old_ruby.record(
        RACK
        + """
    %w[logger rails action_controller/railtie].each { require _1 }
    class Admin < Rails::Engine
      routes.append { get "/" => "posts#index" }
    end
    class Blog < Rails::Application
      config.root = __dir__
      config.eager_load = false
      config.secret_key_base = "x" * 64
      config.logger = Logger.new(nil)
      config.hosts.clear
      routes.append do
        resources :posts, only: %i[index show]
        get "/archive/:year" => "posts#index"
        mount Admin => "/:tenant/admin"
      end
    end
    class PostsController < ActionController::Base
      def index = render(plain: "all")
      def show = (spin(20); render(plain: "one"))
    end
    Blog.initialize!
    app = Rack::Builder.app { run Rails.application }
    paths = %w[/posts /posts/1 /posts/two.json /archive/2020 /acme/admin /secret]
    report(statuses: paths.map { request(app, "GET", _1) })
    """,
        None,
        gems=True,
        env={"RAILS_ENV": "production"},
    )
    assert profile.facts == {"statuses": [200] * 5 + [404]}
    assert counts(profile) == {
        "GET /posts": 1,
        "GET /posts/:id": 2,
        "GET /archive/:year": 1,
        "GET PostsController#index": 1,
        "GET /*": 1,
    }
    inside = "select cpu_ns from regions where name = 'GET /posts/:id'"
    assert profile.value(inside) >= profile.of("PostsController#show", "total_cpu_ns") > 0


@pytest.mark.statistical(only_bounds=True)
def test_rails_under_puma_has_the_counts_of_the_load(tmp_path):
    with serving(tmp_path, RAILS) as profile:
        load(tmp_path, ("/joined", "/remote", "/remote"), 20)
    assert counts(profile) == {"GET /ping": 1, "GET /joined": 20, "GET /remote": 40}
    assert profile.value("select p50_ns from regions where name = 'GET /remote'") >= 0.94 * 5e6


def test_the_slowest_requests_show_the_rare_slow_path(ruby):
    profile = ruby.record(
        RACK
        + """
    def usual = nil
    def rare = (stop = cpu + 100_000_000; BALLAST.sum while cpu < stop)
    app = Rack::Builder.app { run ->(env) { env["PATH_INFO"] == "/0" ? rare : usual; respond } }
    200.times { request(app, "GET", "/#{_1 % 100}") }
    """,
        None,
    )
    assert counts(profile) == {"GET /*": 200}
    assert "Object#rare" in profile.report("--view=regions")
