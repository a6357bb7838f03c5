# Keys that every DAG in this folder gets.
owner: data-team
tags: [example]
env: {LC_ALL: C}
defaults: {timeout: 5m}
