# Scheduled on an asset: it runs each time sales.yaml has produced its report. A switch picks one of two branches, and
# the last task joins them.
description: Refresh the dashboard when the revenue changes
schedule: {assets: [sales/revenue]}
params:
  rebuild: false
tasks:
  choose:
    switch:
      - {if: 'params.rebuild || strftime(ds, "%d") == "01"', then: rebuild}
      - {else: update}
  rebuild:
    depends_on: choose
    run: echo "Rebuilding every chart"
  update:
    depends_on: choose
    run: echo "Adding {{ ds }} to the charts"
  announce:
    depends_on: [rebuild, update]
    trigger_rule: none_failed_min_one_success
    run: echo "The dashboard is up to date"
