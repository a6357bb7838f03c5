description: Umsätze für München
schedule: "30 2 * * *"
timezone: Europe/Berlin
start_date: 2026-01-05
tags: [sales, daily]
params:
  region: {type: string, default: eu, enum: [eu, us]}
  limit: 1000
defaults:
  retries: 2
  retry_delay: 1m
tasks:
  landed:
    wait: {file: "/data/in/{{ ds }}/_SUCCESS"}
    timeout: 6h
  extract:
    depends_on: [landed]
    run: |
      rows=$(./extract.sh {{ ds }} {{ params.region }})
      echo "rows=$rows" >> "$TIDEWAY_OUTPUT"
  load:
    depends_on: [extract]
    if: int(tasks.extract.outputs.rows) > 0
    allow_failure: true
    pool: warehouse
    run: [./load.sh, "{{ ds }}"]
