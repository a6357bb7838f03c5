schedule: "@daily"
deadline: 90m
timeout: 3h
overlap: skip
on_failure: cancel
sticky: true
env: {DAY: "{{ ds }}", REGION: eu}
tasks:
  stock: {wait: {dag: stock, offset: -24h}}
  load:
    depends_on: stock
    env: {TABLE: orders}
    run: echo "$TABLE of $DAY in $REGION"
