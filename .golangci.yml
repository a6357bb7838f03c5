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
      rules:
        surfaces:
          files: ["**/internal/api/**", "**/internal/azkabanapi/**", "**/internal/web/**", "**/internal/client/**", "**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/cli$
            - pkg: github.com/tideway-scheduler/tideway/internal/store
              desc: surfaces go through ops
        services:
          files: ["**/scheduler/*.go", "**/worker/*.go", "**/internal/ops/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/cli
            - pkg: github.com/tideway-scheduler/tideway/internal/api
            - pkg: github.com/tideway-scheduler/tideway/internal/format
              desc: the wiring passes formats in
        parts-and-adapters:
          files:
            - "**/internal/dagbag/**"
            - "**/internal/convert/**"
            - "**/internal/store/**"
            - "**/internal/queue/**"
            - "**/internal/proc/**"
            - "**/internal/confine/**"
            - "**/internal/dburl/**"
            - "**/internal/step/**"
            - "**/internal/filesys/**"
            - "**/internal/mail/**"
            - "**/internal/secret/**"
            - "**/internal/auth/**"
            - "**/internal/notify/**"
            - "**/internal/why/**"
            - "**/internal/forecast/**"
            - "**/internal/archive/**"
            - "**/internal/metrics/**"
            - "**/internal/outage/**"
            - "**/internal/setup/**"
            - "**/internal/format/**"
            - "!$test"
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/cli
            - pkg: github.com/tideway-scheduler/tideway/internal/api
            - pkg: github.com/tideway-scheduler/tideway/internal/ops
            - pkg: github.com/tideway-scheduler/tideway/scheduler
            - pkg: github.com/tideway-scheduler/tideway/worker
        adapters:
          files: ["**/internal/store/**", "**/internal/queue/**", "**/internal/proc/**", "**/internal/confine/**", "**/internal/dburl/**", "**/internal/step/**", "**/internal/filesys/**", "**/internal/mail/**", "**/internal/secret/**", "**/internal/format/**", "!$test"]
          deny:
            - pkg: github.com/tideway-scheduler/tideway/internal/dagbag
        decisions:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/tideway-scheduler/tideway/internal/dag$
            - github.com/tideway-scheduler/tideway/internal/timetable
            - github.com/tideway-scheduler/tideway/models
          deny:
            - {pkg: os, desc: the planner does no I/O}
            - {pkg: net, desc: the planner does no I/O}
            - {pkg: database/sql, desc: the planner does no I/O}
        domain:
          files: ["**/internal/dag/**", "**/internal/timetable/**", "**/internal/template/**", "**/internal/tool/**", "**/models/*.go", "**/migrations/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/tideway-scheduler/tideway/internal/dag$
            - github.com/tideway-scheduler/tideway/internal/timetable
            - github.com/tideway-scheduler/tideway/models
          deny:
            - pkg: github.com/tideway-scheduler/tideway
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
