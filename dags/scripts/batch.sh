#!/bin/sh
# Stands in for a batch service. A job is a temporary file, and is done the second time that it is asked about.
set -eu
case $1 in
submit) mktemp "${TMPDIR:-/tmp}/tideway-job.XXXXXX" ;;
state)
	if [ -s "$2" ]; then
		rm "$2"
		echo success
	else
		echo started >"$2"
		echo running
	fi
	;;
kill) rm -f "$2" ;;
esac
