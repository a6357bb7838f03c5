package dag

// Step is work that the tideway binary does itself, in a subprocess.
type Step struct {
	Name StepName `json:"name"`
	// Input is evaluated on the worker, and given to the step as one JSON object.
	Input map[string]Expr `json:"input,omitempty"`
	// Whole, in place of Input, gives anything that encodes as that object.
	InputObject Expr `json:"whole,omitzero"`
}

// StepName names a built-in step.
type StepName string

// The built-in steps.
const (
	SQLStep   StepName = "sql"
	HTTPStep  StepName = "http"
	EmailStep StepName = "email"
	FSStep    StepName = "fs"
	// FileStep looks for a file, and is only used as a check.
	FileStep StepName = "file"
	// The steps of tools.
	SparkStep     StepName = "spark"
	HiveStep      StepName = "hive"
	PigStep       StepName = "pig"
	SqoopStep     StepName = "sqoop"
	MapReduceStep StepName = "mapreduce"
	DistCpStep    StepName = "distcp"
	JavaStep      StepName = "java"
	SSHStep       StepName = "ssh"
	// YARNPollStep and YARNCancelStep follow what a tool has submitted.
	YARNPollStep   StepName = "yarn-poll"
	YARNCancelStep StepName = "yarn-cancel"
)
