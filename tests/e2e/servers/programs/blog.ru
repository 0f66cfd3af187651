# frozen_string_literal: true

# A whole Rails application. Three of its actions are slow, each in its own way.
require "logger"
require "rails"
require "active_record"
require "action_controller/railtie"

# Each worker may load this file, so each fills a database of its own.
ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: "#{Process.pid}.db")

class Author < ActiveRecord::Base
  has_many :posts
end

class Post < ActiveRecord::Base
  belongs_to :author
end

ActiveRecord::Migration.verbose = false
ActiveRecord::Schema.define do
  create_table(:authors, force: true) { |table| table.string :name }
  create_table(:posts, force: true) do |table|
    table.string :title
    table.integer :author_id
  end
end
Author.insert_all((1..50).map { |id| { id:, name: "author #{id}" } })
Post.insert_all((1..50).map { |id| { title: "post #{id}", author_id: id } })
ActiveRecord::Base.connection_pool.disconnect!

# The least that Rails needs to serve in production.
class Blog < Rails::Application
  config.root = __dir__
  config.eager_load = true
  config.cache_classes = true
  config.secret_key_base = "x" * 64
  config.logger = Logger.new(nil)
  config.hosts.clear
  routes.append do
    %w[ping index joined tags remote].each { |name| get "/#{name}" => "posts##{name}" }
  end
end

# The tests find each slow line by its comment.
class PostsController < ActionController::Base
  def ping
    render plain: "ok"
  end

  def index
    rows = Post.all.map do |post|
      "#{post.title} by #{post.author.name}" # planted: a query for each post
    end
    render plain: rows.join("\n")
  end

  def joined
    render plain: Post.joins(:author).pluck(:title, :name).map { |row| row.join(" by ") }.join("\n")
  end

  def tags
    render plain: distinct((1..1000).map { |number| "tag #{number}" }).size.to_s
  end

  def remote
    sleep 0.005 # planted: a slow upstream
    render plain: "ok"
  end

  private

  def distinct(words)
    seen = []
    words.each do |word|
      seen << word unless seen.include?(word) # planted: a quadratic search
    end
    seen
  end
end

Blog.initialize!
run Blog
