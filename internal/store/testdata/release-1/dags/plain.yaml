tasks:
  first:
  last: {depends_on: first}
