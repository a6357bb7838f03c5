# yaml-language-server: $schema=tideway.schema.json
# The line above gives an editor completion and checks. The DAG's id is the file's name: hello.
description: Say hello every morning
schedule: "0 6 * * *"
params:
  name: world
tasks:
  greet:
    # A task starts in a copy of this folder, so it can call the scripts that you keep here.
    run: echo "greeting=Hello, {{ params.name }}!" >> "$TIDEWAY_OUTPUT"
  announce:
    depends_on: greet
    retries: 2
    run: echo "{{ tasks.greet.outputs.greeting }} It is {{ ds }}."
