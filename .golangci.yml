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
          files: ["**/internal/**", "!$test", "!**/internal/*test/**"]
          deny:
            - { pkg: icebergfs/fusefs, desc: internal packages import no public one }
            - { pkg: icebergfs/snapshotview, desc: internal packages import no public one }
            - { pkg: icebergfs/planner, desc: internal packages import no public one }
            - { pkg: icebergfs/cache, desc: internal packages use internal/memo }
        # A rule for each layer of docs/architecture.md closes it to the layers below.
        process:
          files:
            - "!$test"
            - "**/internal/{report,health,filename}/**"
            - &rows "**/internal/{rewrite,rows,text,deletes,evolve,datafile}/**"
            - &formats "**/internal/{parquet,orc,avrodata,column}/**"
            - &planning "**/internal/{funnel,manifest,metadata,partition,predicate,scan}/**"
            - &finding "**/internal/{source,settings,catalog,poll}/**"
            - &storage "**/internal/storage/**"
            - &shared "**/internal/{avro,thrift,deflate,schema,fault,memo,metrics,escape,instant}/**"
          deny:
            - pkg: icebergfs/internal/daemon
            - pkg: icebergfs/internal/mountpoint
            - pkg: icebergfs/internal/explain
            - pkg: icebergfs/internal/vfs
        generated-files:
          files: ["!$test", *rows, *formats, *planning, *finding, *storage, *shared]
          deny:
            - pkg: icebergfs/internal/report
            - pkg: icebergfs/internal/health
            - pkg: icebergfs/internal/filename
        serving-rows:
          files: ["!$test", *formats, *planning, *finding, *storage, *shared]
          deny:
            - pkg: icebergfs/internal/rewrite
            - pkg: icebergfs/internal/rows
            - pkg: icebergfs/internal/text
            - pkg: icebergfs/internal/deletes
            - pkg: icebergfs/internal/evolve
            - pkg: icebergfs/internal/datafile
        file-formats:
          files: ["!$test", *planning, *finding, *storage, *shared]
          deny:
            - pkg: icebergfs/internal/parquet
            - pkg: icebergfs/internal/orc
            - pkg: icebergfs/internal/avrodata
            - pkg: icebergfs/internal/column
        planning:
          files: ["!$test", *finding, *storage, *shared]
          deny:
            - pkg: icebergfs/internal/funnel
            - pkg: icebergfs/internal/manifest
            - pkg: icebergfs/internal/metadata
            - pkg: icebergfs/internal/partition
            - pkg: icebergfs/internal/predicate
            - pkg: icebergfs/internal/scan
        finding-tables:
          files: ["!$test", *storage, *shared]
          deny:
            - pkg: icebergfs/internal/source
            - pkg: icebergfs/internal/settings
            - pkg: icebergfs/internal/catalog
            - pkg: icebergfs/internal/poll
        storage:
          files: ["!$test", *shared]
          deny:
            - pkg: icebergfs/internal/storage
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
