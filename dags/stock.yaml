# The built-in sql and fs steps on a SQLite file, and what to do when things go wrong: a failure that is allowed, an
# edge that is taken only on failure, an early end, and a teardown that runs in every case.
#   tideway run dags/stock.yaml                       succeeds
#   tideway run dags/stock.yaml --param delivered=0   ends early
#   tideway run dags/stock.yaml --param delivered=-9  fails its check
description: Book a delivery
schedule: "@hourly"
catchup: latest
sticky: true
params:
  delivered: {default: 40, description: Lanterns that arrived}
tasks:
  prepare:
    fs: {mkdir: work}
  nothing_came:
    depends_on: prepare
    if: params.delivered == 0
    end: success
    message: No delivery on {{ ds }}
  book:
    depends_on: prepare
    if: params.delivered != 0
    pool: warehouse
    sql:
      url: sqlite:work/stock.db
      query: |
        CREATE TABLE IF NOT EXISTS stock AS SELECT 'lantern' AS product, 7 AS units;
        UPDATE stock SET units = units + {{ params.delivered }} WHERE product = 'lantern';
        SELECT units FROM stock WHERE product = 'lantern';
      check: SELECT min(units) >= 0 FROM stock
  compare_with_supplier:
    depends_on: book
    allow_failure: true
    run: test {{ tasks.book.outputs.units }} -le 100
  alert:
    depends_on: {task: book, when: failure}
    run: echo "The delivery of {{ ds }} was not booked" >&2
  clean_up:
    depends_on: [nothing_came, compare_with_supplier, alert]
    teardown: prepare
    fs: {delete: work}
