# frozen_string_literal: true

# Sleeps until a job is due. Repaired, it works in the meantime.
def wait_for_job
  due = Time.now + 0.2
  (1..1000).sum { |number| number % 3 } while ARGV[0] == "repaired" && Time.now < due
  sleep 0.2 if Time.now < due # fault
end

4.times { wait_for_job }
