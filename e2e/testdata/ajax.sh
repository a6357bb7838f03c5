#!/bin/bash
# A deploy script as they are written for Azkaban, with curl and grep alone. It prints what it finds.
# Usage: ajax.sh URL PASSWORD ZIP
set -euo pipefail
url=$1 password=$2 zip=$3

call() { curl --silent --show-error --fail --noproxy '*' --globoff "$@"; }
# field prints the value of a key of the outermost object, or with a depth of one further in.
field() { sed -n "s/^ \{$((2 * ${2:-1}))\}\"$1\" : \"\{0,1\}\([^\"]*[^\",]\).*/\1/p"; }

call --get --data 'ajax=fetchallprojects' "$url/index" | grep '"error" : "session"' > /dev/null
session=$(call -X POST --data 'action=login&username=ann' --data-urlencode "password=$password" "$url" | field session.id)
get() { call --get --data "session.id=$session&$2" "$url/$1"; }
upload() {
  call -X POST --form "session.id=$session" --form ajax=upload --form "file=@$zip;type=application/zip" --form project=sales "$url/manager"
}
await() {
  while status=$(get executor "ajax=fetchexecflow&execid=$1" | field status); [[ ! $status =~ ^(SUCCEEDED|FAILED|KILLED)$ ]]; do sleep 0.1; done
  echo "$status"
}
log() { get executor "ajax=fetchExecJobLogs&execid=$1&jobId=inner:greet&offset=0&length=1000000" | field data; }

echo "create: $(call -X POST --data "session.id=$session&name=sales&description=Sales" "$url/manager?action=create" | field status)"
echo "version: $(upload | field version)"
project=$(get manager 'ajax=fetchprojectflows&project=sales' | field projectId)

execid=$(get executor 'ajax=executeFlow&project=sales&flow=daily&flowOverride[who]=<ann>' | field execid)
echo "run: $(await "$execid")"
echo "log: $(log "$execid")"

cron() {
  call --cookie "azkaban.browser.session.id=$session" --data 'ajax=scheduleCronFlow&projectName=sales&flow=daily&flowOverride[who]=cron' \
    --data-urlencode "cronExpression=$1" "$url/schedule" | field scheduleId
}
schedule=$(cron '* * * ? * *')
call --data "session.id=$session&ajax=setSla&scheduleId=$schedule&slaEmails=a@example.com;b@example.com" \
  --data 'settings[0]=inner:greet,FINISH,1:30,false,true' "$url/schedule" > /dev/null

echo "version: $(upload | field version)"
echo "cron: $(get schedule "ajax=fetchSchedule&projectId=$project&flowId=daily" | field cronExpression 2)"
echo "sla: $(get schedule "ajax=slaInfo&scheduleId=$schedule" | field duration 2)"

# The schedule goes on to start runs, of the new version.
while execid=$(get manager 'ajax=fetchFlowExecutions&project=sales&flow=daily&start=0&length=1' | field execId 2)
  await "$execid" > /dev/null
  [[ $(log "$execid") != *'version 2'* ]]; do sleep 0.1; done
echo "log: $(log "$execid")"
call --data "session.id=$session&action=removeSched&scheduleId=$schedule" "$url/schedule" | field message
