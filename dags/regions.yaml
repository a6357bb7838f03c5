# Fan out and reduce: one task lists the regions, sales.yaml runs as a sub-DAG for each, and one task adds up.
#   tideway run dags/regions.yaml
description: Revenue across all regions
tasks:
  list:
    run: |
      regions=$(tail -n +2 data/orders.csv | cut -d, -f2 | sort -u | sed 's/.*/"&"/' | paste -s -d, -)
      echo "{\"regions\": [$regions]}" > "$TIDEWAY_OUTPUT"
  sales:
    depends_on: list
    for_each: "{{ tasks.list.outputs.regions }}"
    max_parallel: 2
    dag: {id: sales, params: {region: "{{ item }}"}}
  total:
    depends_on: sales
    run: echo "total={{ sum(map(tasks.sales.outputs, int(.total))) }}" | tee -a "$TIDEWAY_OUTPUT"
