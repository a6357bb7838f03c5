#!/bin/sh
# Reads orders and prints "product,revenue", the best seller first.
awk -F, '{ revenue[$3] += $4 * $5 } END { for (product in revenue) print product "," revenue[product] }' | sort -t, -k2,2nr
