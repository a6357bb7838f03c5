package azkabanapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestFlowsAreDescribedAsTheyWereWritten(t *testing.T) {
	r := newRig(t)
	ann := r.user("ann", "sales", models.RoleRead)
	ann.manager("fetchprojectflows", "project=SALES").is(`{"project": "SALES", "projectId": %s, "flows": [{"flowId": "daily"}, {"flowId": "write"}]}`, salesID)
	ann.manager("fetchflowgraph", "flow=daily").is(`{"project": "sales", "projectId": %s, "flow": "daily", "nodes": [
		{"id": "daily", "type": "noop", "in": ["load", "side"]},
		{"id": "extract", "type": "command"},
		{"id": "load", "type": "flow", "in": ["extract"], "flow": "write", "flowId": "write", "nodes": [
			{"id": "check", "type": "command"}, {"id": "write", "type": "command", "in": ["check"]}]},
		{"id": "side", "type": "command", "in": ["extract"]}]}`, salesID)
	ann.manager("fetchflowjobs", "flow=daily").is(`{"project": "sales", "projectId": %s, "flowId": "daily", "isLocked": false, "nodes": [
		{"id": "extract", "level": 0, "dependencies": [], "dependents": ["load", "side"]},
		{"id": "load", "level": 1, "dependencies": ["extract"], "dependents": ["daily"]},
		{"id": "side", "level": 1, "dependencies": ["extract"], "dependents": ["daily"]},
		{"id": "daily", "level": 2, "dependencies": ["load", "side"], "dependents": []}]}`, salesID)

	r.deployFlow("two", "nodes:\n- {name: a b, type: noop}\n- {name: c, type: noop, dependsOn: [a b], condition: one_success}")
	r.admin.manager("fetchflowgraph", "project=two", "flow=f").at("nodes").
		is(`[{"id": "a b", "type": "noop"}, {"id": "c", "type": "noop", "in": ["a b"], "condition": "one_success"}]`)
}

func TestCallsOnAFlowNeedItAndReadAccess(t *testing.T) {
	r := newRig(t)
	blind := r.allBut(models.RoleRead)
	for _, call := range []string{"fetchprojectflows", "getPermissions", "fetchflowgraph", "fetchflowjobs", "fetchFlowExecutions"} {
		blind.manager(call, "flow=daily", "start=0", "length=1").is(`{"project": "sales", "projectId": %s, "error": "Permission denied. Need READ access."}`, salesID)
		r.admin.manager(call, "project=p", "flow=daily", "start=0", "length=1").is(`{"project": "p", "error": "Project p doesn't exist."}`)
	}
	r.deploy("sales", salesFiles[8:]...)
	r.deploy("sales.eu", "secret.job", "type=noop")
	for _, call := range []string{"fetchflowgraph", "fetchflowjobs", "fetchFlowExecutions"} {
		for _, flow := range []string{"nope", "daily", "eu.secret", "sales.eu.secret"} {
			r.admin.manager(call, "flow="+flow, "start=0", "length=1").fails("Flow " + flow + " not found in project sales")
		}
	}
}

func TestYAMLDagsAreFlowsToo(t *testing.T) {
	r := newRig(t)
	r.deploy("native", "daily.yaml", "tasks: {a: {}}", "b.yaml", "id: other\ntasks: {b: {run: 'true'}}")
	r.admin.manager("fetchprojectflows", "project=native").at("flows").is(`[{"flowId": "daily"}, {"flowId": "other"}]`)
	r.admin.manager("fetchflowgraph", "project=native", "flow=other").at("nodes").is(`[{"id": "b", "type": "run"}]`)
	r.admin.executor("executeFlow", "project=native")
	r.pass()
	run := r.admin.executor("fetchexecflow")
	assert.Equal(t, "daily SUCCEEDED", run.text("flow")+" "+run.text("status"))
}
