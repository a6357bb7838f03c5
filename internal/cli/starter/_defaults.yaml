# yaml-language-server: $schema=tideway.schema.json
# Every DAG in this folder and below it gets these keys.
timezone: UTC
defaults:
  timeout: 12h # for each task
