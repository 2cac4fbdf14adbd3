version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 30
    govet:
      enable: [nilness]
    errcheck:
      exclude-functions:
        - (io.Closer).Close
    depguard:
      # Imports run down this list and never up: cmd, fusefs, snapshotview, planner, cache, internal.
      rules:
        internal:
          files: ["**/internal/**", "!$test", "!**/internal/*test/**"]
          deny:
            - { pkg: icebergfs/fusefs, desc: internal packages import no public one }
            - { pkg: icebergfs/snapshotview, desc: internal packages import no public one }
            - { pkg: icebergfs/planner, desc: internal packages import no public one }
            - { pkg: icebergfs/cache, desc: internal packages use internal/memo }
        cache:
          files: ["${config-path}/cache/*.go", "!$test"]
          deny:
            - { pkg: icebergfs/fusefs, desc: imports run downward }
            - { pkg: icebergfs/snapshotview, desc: imports run downward }
            - { pkg: icebergfs/planner, desc: imports run downward }
        planner:
          files: ["${config-path}/planner/*.go", "!$test"]
          deny:
            - { pkg: icebergfs/fusefs, desc: imports run downward }
            - { pkg: icebergfs/snapshotview, desc: imports run downward }
        snapshotview:
          files: ["${config-path}/snapshotview/*.go", "!$test"]
          deny:
            - { pkg: icebergfs/fusefs, desc: imports run downward }
            - { pkg: github.com/hanwen/go-fuse, desc: snapshotview knows no FUSE }
        fusefs:
          files: ["${config-path}/fusefs/*.go", "!$test"]
          deny:
            - { pkg: icebergfs/snapshotview, desc: fusefs knows no Iceberg }
            - { pkg: icebergfs/planner, desc: fusefs knows no Iceberg }
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
