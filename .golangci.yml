version: "2"
run:
  tests: true
linters:
  default: standard
  enable: [errorlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
    rules:
      # A deferred Free is like a deferred Close: it fails only if the device has, which the next wait reports.
      - linters: [errcheck]
        source: '^\s*defer .*\.Free\(\)'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
