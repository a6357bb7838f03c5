version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - exhaustive
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - rowserrcheck
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 25
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      # A function that is given to storetest.Each is a test, not a helper.
      test: {begin: false}
    testifylint:
      # Whether a test goes on after a failed check is its author's choice.
      disable: [require-error]
    depguard:
      # A package imports nothing from a layer above its own. Tests may, to wire real parts together.
      #
      # The layers follow from top to bottom. Each rule names the packages of its layer in `files`, where "!" exempts
      # them and the layers above, and in `deny`, which keeps them from everyone else. Add a new package to both.
      rules:
        entry:
          files: ["!$test", &entry "!**/{cmd/tideway,scripts/test,internal/cli,internal/bench,internal/ops/opstest}/*.go"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/cli$
            - pkg: github.com/tideway-scheduler/tideway/internal/bench
        surfaces:
          files: ["!$test", *entry, &surfaces "!**/internal/{server,api,azkabanapi,web,client}/**"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/server
            - pkg: github.com/tideway-scheduler/tideway/internal/api
            - pkg: github.com/tideway-scheduler/tideway/internal/azkabanapi
            - pkg: github.com/tideway-scheduler/tideway/internal/web
            - pkg: github.com/tideway-scheduler/tideway/internal/client
        services:
          files: ["!$test", *entry, *surfaces, &services "!**/{scheduler,worker,internal/ops}/*.go"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/scheduler
            - pkg: github.com/tideway-scheduler/tideway/worker
            - pkg: github.com/tideway-scheduler/tideway/internal/ops
        parts:
          files: ["!$test", *entry, *surfaces, *services, &parts "!**/internal/{dagbag,why,forecast,notify,auth,convert,metrics}/**"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/dagbag
            - pkg: github.com/tideway-scheduler/tideway/internal/why
            - pkg: github.com/tideway-scheduler/tideway/internal/forecast
            - pkg: github.com/tideway-scheduler/tideway/internal/notify
            - pkg: github.com/tideway-scheduler/tideway/internal/auth
            - pkg: github.com/tideway-scheduler/tideway/internal/convert
            - pkg: github.com/tideway-scheduler/tideway/internal/metrics
        # Below the adapters it is shorter to list what may be imported, so a new adapter goes into `files` alone.
        decisions-and-domain:
          files:
            - "!$test"
            - *entry
            - *surfaces
            - *services
            - *parts
            - &adapters "!**/internal/{store,queue,archive,runner,proc,confine,host,secret,step,filesys,mail,format,dburl,outage,plain,sleep,testenv}/**"
          list-mode: lax
          allow:
            - github.com/tideway-scheduler/tideway/internal/claim
            - github.com/tideway-scheduler/tideway/internal/dag$
            - github.com/tideway-scheduler/tideway/internal/timetable
            - github.com/tideway-scheduler/tideway/internal/sqllex
            - github.com/tideway-scheduler/tideway/internal/lazy
            - github.com/tideway-scheduler/tideway/models
          deny:
            - pkg: github.com/tideway-scheduler/tideway
        no-layer:
          files:
            - "!$test"
            - *entry
            - *surfaces
            - *services
            - *parts
            - *adapters
            - "!**/internal/plan/**" # decisions
            - "!**/{models,migrations,internal/dag,internal/timetable,internal/template,internal/tool,internal/sqllex,internal/lazy,internal/claim}/*.go" # domain
          deny:
            - {pkg: $gostd, desc: &unplaced "this package is in no layer: add it to .golangci.yml"}
            - {pkg: github.com, desc: *unplaced}

        # Further limits.
        permissions:
          files: ["**/internal/{server,api,azkabanapi,web,client}/**", "!$test"]
          deny:
            - {pkg: github.com/tideway-scheduler/tideway/internal/store, desc: surfaces go through ops}
        formats:
          files: ["**/{scheduler,worker,internal/ops}/*.go", "**/internal/dagbag/**", "!$test"]
          deny:
            - {pkg: github.com/tideway-scheduler/tideway/internal/format, desc: the wiring passes formats in}
        # The stages of the DAG folder flow one way: scan, compile, bundle, publish.
        before-compile:
          files: ["**/internal/dagbag/scan/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/dagbag/compile
        before-bundle:
          files: ["**/internal/dagbag/{scan,compile}/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/dagbag/bundle
        before-publish:
          files: ["**/internal/dagbag/{scan,compile,bundle}/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/dagbag/publish
            - {pkg: github.com/tideway-scheduler/tideway/internal/store, desc: of the stages only publish reaches the store}
        worker:
          files: ["**/worker/*.go", "**/internal/runner/**", "!$test"]
          deny:
            - {pkg: github.com/tideway-scheduler/tideway/internal/store, desc: the worker sees the database through worker.Database}
            - {pkg: github.com/tideway-scheduler/tideway/internal/plan, desc: the worker makes no scheduling decision}
        planner:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/tideway-scheduler/tideway]
          deny:
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: net, desc: the planner does no I/O}
            - {pkg: database/sql, desc: the planner does no I/O}
        sql:
          files: ["!**/internal/store/**", "!$test"]
          deny:
            - {pkg: gorm.io, desc: all SQL lives in the store}
  exclusions:
    presets: [std-error-handling]
    rules:
      # A comment is written where it says more than the name does.
      - {linters: [revive], text: "^exported: exported .* should have comment"}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tideway-scheduler/tideway]
