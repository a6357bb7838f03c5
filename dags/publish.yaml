# An external job, and a person's approval of its result. Neither holds a worker slot while it waits.
#   tideway run dags/publish.yaml                    asks on the terminal
#   tideway dags trigger publish                     and then, once it waits:
#   tideway tasks approve publish latest sign_off
description: Build a forecast elsewhere, and publish it once approved
tasks:
  forecast:
    external:
      submit: echo "job=$(./scripts/batch.sh submit)" >> "$TIDEWAY_OUTPUT"
      poll: ./scripts/batch.sh state {{ outputs.job }}
      cancel: ./scripts/batch.sh kill {{ outputs.job }}
    every: 1s
  sign_off:
    depends_on: forecast
    wait: {approval: "Publish the forecast of {{ ds }}?"}
    timeout: 1d
    on_timeout: skip
  publish:
    depends_on: sign_off
    run: echo "Published, as approved by {{ tasks.sign_off.outputs.by }}"
