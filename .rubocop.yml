AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude: ["build*/**/*", "web/**/*"]

Layout/LineLength:
  Max: 100

Style/StringLiterals:
  EnforcedStyle: double_quotes

# Block parameters are named only where the name says something.
Style/NumberedParameters:
  Enabled: false

# `warn` is silent under -W0, and a process that goes unprofiled must say so.
Style/StderrPuts:
  Enabled: false

Metrics:
  Enabled: false
