package jobplan

import (
	"maps"
	"strings"
)

// Layers are the sources of a job's properties, from the lowest precedence to the highest. Merge adds two layers of
// built-in properties from RunInfo: the flow's just above Folder, and the job's above everything.
type Layers struct {
	Server        Properties // the server's global properties
	Folder        Properties // Flow 1.0: the .properties files over the job, already stacked
	FlowConfig    Properties // Flow 2.0: the root flow's config
	Parameters    Properties // the run's flow parameters
	Enclosing     []Embedded // outermost first
	ParentOutputs Properties // the outputs of the job's direct parents
	Job           Properties // the job's own file or config
	Runtime       Properties // the run's properties for this job

	// Eager gives Parameters and each Enclosing.Runtime precedence over Job, as Azkaban's setting
	// azkaban.executor.runtimeProps.override.eager does.
	Eager bool
	// Masked hides the values of secret keys, for a job that is only displayed.
	Masked bool
}

// Embedded is what an embedded flow passes down to its jobs, lowest precedence first.
type Embedded struct {
	ParentOutputs Properties // the outputs of the flow node's direct parents
	Node          Properties // the flow node's own keys
	Runtime       Properties // the run's properties for the flow node
}

// Merge combines the layers by precedence and adds the built-in properties. It expands no variables.
func (l Layers) Merge(info RunInfo) Properties {
	stack := []Properties{info.defaults(), l.Server, l.Folder, info.flowBuiltins(), l.FlowConfig, l.Parameters}
	for _, flow := range l.Enclosing {
		// The node's type=flow must not hide a type that the job inherits from its folder.
		node := maps.Clone(flow.Node)
		delete(node, "type")
		stack = append(stack, flow.ParentOutputs, node, flow.Runtime)
	}
	stack = append(stack, l.ParentOutputs, l.Job)
	if l.Eager {
		stack = append(stack, l.Parameters)
		for _, flow := range l.Enclosing {
			stack = append(stack, flow.Runtime)
		}
	}
	merged := Properties{}
	for _, layer := range append(stack, l.Runtime, info.jobBuiltins()) {
		maps.Copy(merged, layer)
	}
	for key := range merged {
		if l.Masked && IsSecret(key) {
			merged[key] = mask
		}
	}
	return merged
}

// ProxyUser returns the resolved user.to.proxy, or "" if no layer sets it.
func ProxyUser(layers Layers, info RunInfo) (string, error) {
	const key = "user.to.proxy"
	// Merge would default the key to the submitting user. An empty value in the lowest layer overrides that default.
	server := Properties{key: ""}
	maps.Copy(server, layers.Server)
	layers.Server = server
	written := layers.Merge(info)
	name, err := newResolver(written, info.Start).resolveText(key, written[key])
	return strings.TrimSpace(name), err
}
