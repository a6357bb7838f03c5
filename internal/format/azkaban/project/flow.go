package project

// InOrder returns the nodes of a flow without errors, each after those that it depends on.
func (f *Flow) InOrder() []*Node {
	byName := make(map[string]*Node, len(f.Nodes))
	for _, node := range f.Nodes {
		byName[node.Name] = node
	}
	return sortGraph(f.Nodes, func(node *Node) (parents []*Node) {
		for _, name := range node.DependsOn {
			parents = append(parents, byName[name])
		}
		return parents
	}, func([]*Node) {})
}

// HandledFailures says of each node that has children whether they all run on another macro than all_success, so
// that its failure does not fail the flow.
func (f *Flow) HandledFailures() map[string]bool {
	handled := map[string]bool{}
	for _, node := range f.Nodes {
		handles := node.Condition != nil && node.Condition.Macro != AllSuccess
		for _, parent := range node.DependsOn {
			soFar, seen := handled[parent]
			handled[parent] = handles && (soFar || !seen)
		}
	}
	return handled
}
