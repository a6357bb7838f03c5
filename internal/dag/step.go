package dag

// Step is work that the tideway binary does itself, in a subprocess.
type Step struct {
	Name StepName `json:"name"`
	// Input is evaluated on the worker, and given to the step as one JSON object.
	Input map[string]Expr `json:"input,omitempty"`
	// InputObject, if set, replaces Input. It gives the whole input, as any value that encodes as a JSON object.
	InputObject Expr `json:"whole,omitzero"`
}

type StepName string

const (
	SQLStep   StepName = "sql"
	HTTPStep  StepName = "http"
	EmailStep StepName = "email"
	FSStep    StepName = "fs"
	// FileStep looks for a file. It is used only as the check of a sensor.
	FileStep StepName = "file"
	// SparkStep and the steps below it run an external tool.
	SparkStep     StepName = "spark"
	HiveStep      StepName = "hive"
	PigStep       StepName = "pig"
	SqoopStep     StepName = "sqoop"
	MapReduceStep StepName = "mapreduce"
	DistCpStep    StepName = "distcp"
	JavaStep      StepName = "java"
	SSHStep       StepName = "ssh"
	// YARNPollStep and YARNCancelStep poll and cancel a job that a tool has submitted to YARN.
	YARNPollStep   StepName = "yarn-poll"
	YARNCancelStep StepName = "yarn-cancel"
)
