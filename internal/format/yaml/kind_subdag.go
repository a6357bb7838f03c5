package yaml

import "github.com/tideway-scheduler/tideway/internal/dag"

// subDag is the value of `dag`.
type subDag struct {
	id     placed[dag.Expr]
	params map[string]dag.Expr
}

var subDagForm = inPlanner(shorthand("id", object("a DAG's id, or a mapping with id and params", newTable("dag", adviseInKind,
	define("id", "The DAG to run.", withPlace(ifFixed(textTemplate, dagID)),
		func(s *subDag, v placed[dag.Expr]) { s.id = v }).mandatory().calledElsewhere("trigger_dag_id", "dag_id"),
	// A scalar is passed as text, which the other DAG converts to the type of its parameter.
	define("params", "The parameters of its run.", mapOf("a mapping of parameters to values",
		func(r *reader, key *node) bool { return r.validName(key, "the parameter name") },
		either("any value", valueTemplate, freeData(anyShape, asWritten))),
		func(s *subDag, v map[string]dag.Expr) { s.params = v }).calledElsewhere("conf"),
))))

func (t *taskDraft) setSubDag(s subDag) {
	t.SubDag, t.targetAt = &dag.SubDag{ID: s.id.value, Params: s.params}, s.id.node
}
