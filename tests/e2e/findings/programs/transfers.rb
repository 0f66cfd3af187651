# frozen_string_literal: true

# Two threads take two locks in opposite orders. Ruby would notice, but for the join's time limit.
ACCOUNTS = Mutex.new
LEDGER = Mutex.new

def debit
  ACCOUNTS.lock
  sleep 0.01 until LEDGER.locked?
  LEDGER.lock # planted: the ledger second
end

def audit
  LEDGER.lock
  sleep 0.01 until ACCOUNTS.locked?
  File.write("stuck", "")
  ACCOUNTS.lock # planted: the accounts second
end

[Thread.new { debit }, Thread.new { audit }].each { |thread| thread.join(600) }
