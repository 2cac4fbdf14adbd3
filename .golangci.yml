version: "2"

run:
  build-tags: [integration]
  allow-serial-runners: true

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
          files: ["**/internal/**", "!$test", "!**/internal/testing/**"]
          deny:
            - { pkg: icebergfs/fusefs, desc: internal packages import no public one }
            - { pkg: icebergfs/snapshotview, desc: internal packages import no public one }
            - { pkg: icebergfs/planner, desc: internal packages import no public one }
            - { pkg: icebergfs/cache, desc: internal packages use base/memo }
            - { pkg: icebergfs/internal/testing, desc: it is for tests }
        # Each folder of internal/ is a layer, and may import itself and the layers below it.
        # The rules allow and do not deny, so no layer can import a new folder until it has a place here.
        tree:
          files: ["**/internal/tree/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal/process, desc: it is not below tree }, { pkg: icebergfs/internal/tablegen, desc: it is not below tree }]
        grammar:
          files: ["**/internal/tree/grammar/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: context, desc: the grammar does no I/O }, { pkg: icebergfs/internal/tree, desc: the grammar is the bottom of the tree }]
        vfs:
          files: ["**/internal/vfs/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below vfs }]
          allow:
            - icebergfs/internal/vfs
            - icebergfs/internal/report
            - icebergfs/internal/content
            - icebergfs/internal/format
            - icebergfs/internal/planning
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        report:
          files: ["**/internal/report/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below report }]
          allow:
            - icebergfs/internal/report
            - icebergfs/internal/content
            - icebergfs/internal/format
            - icebergfs/internal/planning
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        content:
          files: ["**/internal/content/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below content }]
          allow:
            - icebergfs/internal/content
            - icebergfs/internal/format
            - icebergfs/internal/planning
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below format }]
          allow:
            - icebergfs/internal/format
            - icebergfs/internal/planning
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        planning:
          files: ["**/internal/planning/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below planning }]
          allow:
            - icebergfs/internal/planning
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        catalog:
          files: ["**/internal/catalog/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below catalog }]
          allow:
            - icebergfs/internal/catalog
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        storage:
          files: ["**/internal/storage/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below storage }]
          allow:
            - icebergfs/internal/storage
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        encoding:
          files: ["**/internal/encoding/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below encoding }]
          allow:
            - icebergfs/internal/encoding
            - icebergfs/internal/schema
            - icebergfs/internal/base
        schema:
          files: ["**/internal/schema/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below schema }]
          allow:
            - icebergfs/internal/schema
            - icebergfs/internal/base
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: [{ pkg: icebergfs/internal, desc: it is not below base }]
          allow:
            - icebergfs/internal/base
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
