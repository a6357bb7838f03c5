package project

import "github.com/tideway-scheduler/tideway/internal/dag"

// checkEmbedding reports duplicate flows, flows that embed themselves, and embedding that is too deep or too large.
// Later code can then expand embedded flows without checks of its own.
func (r *reader) checkEmbedding() {
	byID := make(map[string]*Flow, len(r.flows))
	for _, flow := range r.flows {
		if first := byID[flow.ID]; first != nil {
			r.errors.addf(DuplicateFlow, flow.At, "flow %.250q is already defined at %s: rename one of them", flow.ID, first.At)
			continue
		}
		byID[flow.ID] = flow
	}
	// embedders maps a pair of flows to the first node by which the outer flow embeds the inner.
	embedders := map[[2]*Flow]*Node{}
	embeds := func(flow *Flow) (inner []*Flow) {
		for _, node := range flow.Nodes {
			if target := byID[node.FlowID]; target != nil && embedders[[2]*Flow{flow, target}] == nil {
				embedders[[2]*Flow{flow, target}] = node
				inner = append(inner, target)
			}
		}
		return inner
	}
	order := topologicalSort(r.flows, embeds, func(cycle []*Flow) {
		name, _ := embedders[[2]*Flow{cycle[len(cycle)-1], cycle[0]}].Lookup("flow.name")
		r.errors.addf(EmbeddedCycle, name.At, "a flow embeds itself (%s): embed another flow here",
			describeCycle(cycle, func(flow *Flow) string { return flow.ID }))
	})
	r.measureFlows(order, byID)
}

// measureFlows checks the size and depth of the expanded flows. order has each flow after the flows that it embeds.
func (r *reader) measureFlows(order []*Flow, byID map[string]*Flow) {
	type measure struct{ size, depth int }
	measures := make(map[*Flow]measure, len(order))
	total := 0
	for _, flow := range order {
		var m measure
		for _, node := range flow.Nodes {
			m.size += 1 + len(node.DependsOn)
			if inner, ok := measures[byID[node.FlowID]]; ok {
				m.size += inner.size
				m.depth = max(m.depth, inner.depth+1)
			}
		}
		measures[flow] = m
		if !flow.Nested {
			total += m.size
		}
		switch {
		case m.depth > MaxNesting:
			r.exceedLimit(flow.At, "flow %.250q has more than %d levels of flows inside it: flatten some", flow.ID, MaxNesting)
			return
		case total > MaxFlowsSize:
			r.exceedFlowsSize(flow.At)
			return
		}
	}
}

func (r *reader) exceedFlowsSize(at dag.Position) {
	r.exceedLimit(at, "the flows have more than %d jobs and dependencies, counting a shared job or an embedded flow at each use: "+
		"split the project, or join flows that share jobs with one last job", MaxFlowsSize)
}
