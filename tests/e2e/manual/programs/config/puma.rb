# frozen_string_literal: true

bind "unix://socket"
