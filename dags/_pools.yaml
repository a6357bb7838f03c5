# At most two tasks that name this pool run at once, across all DAGs.
warehouse: 2
