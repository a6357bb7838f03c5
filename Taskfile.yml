version: "3"

tasks:
  default:
    silent: true
    cmd: task --list

  build:
    desc: Build bin/tideway
    cmd: CGO_ENABLED=0 go build -o bin/tideway ./cmd/tideway

  dist:
    desc: Build archives for Linux and macOS in dist/, with their checksums (VERSION, TARGETS)
    env: {VERSION: "{{.VERSION}}", TARGETS: "{{.TARGETS}}"}
    cmd: bash scripts/dist.sh

  test:
    desc: Run the tests; those that need a server that is not installed are skipped, and counted at the end
    cmd: go run ./scripts/test {{.CLI_ARGS}} ./...

  test-spark:
    desc: Run the tests that need the real Spark, beeline and HiveServer2, which are installed if need be (PREFIX)
    cmd: bash scripts/test-spark.sh {{.PREFIX}}

  lint:
    desc: Run gofmt, go vet and golangci-lint, which is installed in .tools if need be
    cmd: bash .ci/run linter format vet lint

  docs:
    desc: Write the generated pages, and add new names to docs/surface.txt
    cmd: go test ./internal/cli -run TestDocs -count 1 -update

  bench:
    desc: Run the benchmarks, one package at a time
    cmd: go test -p 1 -run '^$' -bench . -timeout 0 {{.CLI_ARGS}} ./...

  dev:
    desc: Run Postgres, Redis, a scheduler and two workers from .dev until Ctrl-C
    deps: [build]
    cmd: bash scripts/dev.sh

  chaos:
    desc: Upgrade a real cluster at work, strike it with kills, partitions, failovers and full disks, and check its ledger (SEED, TASKS, FAULTS)
    env: {TIDEWAY_TEST_REQUIRE_SERVERS: "1"}
    cmd: >-
      go test ./e2e -run '^TestChaos$' -v -count 1 -timeout 0
      -seed {{.SEED | default 1}} -tasks {{.TASKS | default 10000}} -faults {{.FAULTS | default 100}}

  test-mysql:
    desc: Test the sql step with MySQL itself, where the other tests use MariaDB (MYSQLD, the path of its server)
    cmd: go test ./internal/step/sqlstep -run '^TestSQLOnMySQL$' -count 1 -mysqld {{.MYSQLD | default "mysqld"}}
