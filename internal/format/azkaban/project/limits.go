package project

import "github.com/tideway-scheduler/tideway/internal/dag"

// A project that exceeds one of these limits is refused with an error of the kind TooLarge.
const (
	// MaxFileSize bounds the bytes of one file for which Defines is true.
	MaxFileSize = dag.MaxProjectFileSize
	// MaxTotalSize bounds the total bytes of the files for which Defines is true, and MaxFiles bounds their number.
	MaxTotalSize = 64 << 20
	MaxFiles     = 50_000
	// MaxFolderDepth bounds how many folders deep a file may lie.
	MaxFolderDepth = 64
	// MaxJobs bounds the number of .job files, or the number of nodes in all .flow files.
	MaxJobs = 20_000
	// MaxNesting bounds how many levels of flows lie below a flow.
	MaxNesting = 20
	// MaxFlowsSize bounds the jobs and dependencies of all flows together. A job counts
	// once for each flow that it is in, and an embedded flow once for each place that embeds it.
	MaxFlowsSize = 1_000_000
	// MaxYAMLValues bounds the values of all YAML files together, with their aliases written out.
	// A long text counts once more for every bytesPerValue bytes.
	MaxYAMLValues = 1_000_000
	// MaxConditionLength bounds the bytes of a condition, and so the depth of its parentheses.
	MaxConditionLength = 4096
	// MaxProblems bounds the number of errors that are reported, and separately the number of warnings.
	MaxProblems = 1000
)

const (
	bytesPerValue = 64
	// maxYAMLDepth leaves room for MaxNesting flows, each of which takes a list and a mapping.
	maxYAMLDepth = 100
	// maxSteps bounds the work of checking a project. Even small files can take long, since jobs share properties.
	maxSteps = 10_000_000
	// stepsPerItem is the cost in steps of one dependency or command.
	stepsPerItem = 10
	// maxSuggestionSteps bounds the pairs of characters that are compared to suggest a fix for misspelt names.
	maxSuggestionSteps = 100_000_000
)
