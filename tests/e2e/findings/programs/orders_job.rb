# frozen_string_literal: true

# Exports orders with Active Record. With an argument, it fetches their customers together.
require "active_record"

ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:")
ActiveRecord::Base.connection.create_table(:customers) { |table| table.string :name }
ActiveRecord::Base.connection.create_table(:orders) { |table| table.integer :customer_id }

class Customer < ActiveRecord::Base; end

class Order < ActiveRecord::Base
  belongs_to :customer
end

def export(orders)
  orders.map do |order|
    "#{order.id},#{order.customer.name}" # planted: a query for each order
  end
end

Customer.insert_all((1..300).map { |id| { id:, name: "customer #{id}" } })
Order.insert_all((1..300).map { |id| { customer_id: id } })
export(ARGV.empty? ? Order.all : Order.includes(:customer))
