version: "2"

run:
  tests: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tranche/tranche]

# The direction of imports is checked by layout_test.go.
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - gosec
    - misspell
    - noctx
    - nolintlint
    - revive
    - rowserrcheck
    - sqlclosecheck
    - testifylint
    - unconvert
    - unparam
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        # Messages to a terminal or a log: there is nowhere to report the failure.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocognit:
      min-complexity: 30
    gocritic:
      disabled-checks:
        - mapKey # tables of tests have keys with spaces on purpose
    gosec:
      excludes:
        - G104 # errcheck's job
        - G115 # flags every conversion between integer types
        - G204 # tests and benchmarks run programs; the product runs none
        - G304 # opening the files that the user names is the product
        - G404 # math/rand is for jitter and seeded data; ids use crypto/rand
        - G702 # G204 again, by taint analysis
        - G703 # G304 again, by taint analysis
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - require-error # a test may go on after one wrong error

  exclusions:
    rules:
      # A deferred Close is clean-up. A Close that completes a write is checked.
      - linters: [errcheck]
        source: '^\s*defer [\w.()]+\.Close\(\)$'
      # Tests hold made-up passwords, build SQL from constants and write fixtures.
      - path: _test\.go
        linters: [gosec]
      - path: _test\.go
        linters: [revive]
        text: ^(unused-parameter|context-as-argument)
      # A dialect's methods are documented once, on the interfaces in sqldb.
      - path: internal/sqldb/(postgres|sqlite|mysql)/
        linters: [revive]
        text: exported method Dialect\.\w+ should have comment
