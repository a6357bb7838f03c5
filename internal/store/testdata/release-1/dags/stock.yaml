schedule: "@daily"
deadline: "06:30"
overlap: latest
tasks:
  count: {run: [echo, counted]}
