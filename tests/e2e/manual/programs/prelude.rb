# frozen_string_literal: true

# What the manual's fragments of Ruby leave to the reader.
def input = "1,2,3"
def parse(text) = text.split(",")

def use(middleware, &)
  middleware.new(->(_env) { [200, {}, []] }, &).call({ "HTTP_HOST" => "shop" })
end
