# The smallest useful DAG: a parameter, two tasks, and an output passed from one to the other.
#   tideway run dags/hello.yaml --param name=Ada
description: Say hello
params:
  name: world
tasks:
  greet:
    run: echo "greeting=Hello, {{ params.name }}!" >> "$TIDEWAY_OUTPUT"
  announce:
    depends_on: greet
    run: echo "{{ tasks.greet.outputs.greeting }} It is {{ ds }}."
