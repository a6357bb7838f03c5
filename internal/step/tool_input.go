package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/step/sqlstep"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// toolInput reads the keys of a tool's step, and collects the errors.
type toolInput struct {
	stepio.Input
	faults []error
}

var toolReaders = map[dag.StepName]func(*toolInput) tool.Tool{
	dag.SparkStep: (*toolInput).spark, dag.HiveStep: (*toolInput).hive, dag.PigStep: (*toolInput).pig, dag.SqoopStep: (*toolInput).sqoop,
	dag.MapReduceStep: (*toolInput).mapReduce, dag.DistCpStep: (*toolInput).distCp, dag.JavaStep: (*toolInput).java, dag.SSHStep: (*toolInput).ssh,
}

// InvocationOf returns what the step of a tool runs, or nil for any other step.
func InvocationOf(name dag.StepName, values dag.Values) (*tool.Invocation, error) {
	read := toolReaders[name]
	if read == nil {
		return nil, nil
	}
	in := &toolInput{Input: values}
	invocation, err := read(in).Invocation()
	return &invocation, errors.Join(append(in.faults, err)...)
}

func (j *job) runTool(ctx context.Context, name dag.StepName) error {
	invocation, err := InvocationOf(name, j.input)
	if err == nil && name == dag.HiveStep {
		err = checkHiveVariables(j.input)
	}
	if err == nil {
		j.outputs, err = RunTool(ctx, *invocation, Launch{Log: j.log})
	}
	return err
}

func (in *toolInput) properties(key string) tool.Properties {
	values, err := in.Object(key)
	in.faults = append(in.faults, err)
	properties := tool.Properties{}
	for name := range values {
		properties[name] = values.Text(name)
	}
	return properties
}

func (in *toolInput) spark() tool.Tool {
	var options []string
	for _, key := range []string{"queue", "driver_memory", "executor_memory", "executor_cores", "num_executors"} {
		if value := in.Text(key); value != "" {
			options = append(options, "--"+strings.ReplaceAll(key, "_", "-"), value)
		}
	}
	return tool.Spark{
		App: in.Text("app"), Class: in.Text("class"), Name: in.Text("name"), Master: in.Text("master"), DeployMode: in.Text("deploy_mode"),
		Conf: in.properties("conf"), Jars: in.Texts("jars"), Packages: in.Texts("packages"), PyFiles: in.Texts("py_files"), Files: in.Texts("files"),
		Archives: in.Texts("archives"), Options: append(options, in.Texts("options")...), Args: in.Texts("args"),
	}
}

func (in *toolInput) hive() tool.Tool {
	query, err := sqlstep.HiveQuery(in.Input["query"])
	in.faults = append(in.faults, err)
	hive := tool.Hive{Script: in.Text("script"), Query: query, Conf: in.properties("conf"), Vars: in.properties("vars").Pairs(), Args: in.Texts("args")}
	if !in.Has("url") {
		return hive
	}
	// Beeline may have been told in its own settings to go on after a statement has failed, and then exits with 0.
	hive.Args = append([]string{"--force=false"}, hive.Args...)
	return tool.Beeline{Hive: hive, URL: in.Text("url"), User: in.Text("user"), Password: in.Text("password"), PasswordFile: in.Text("password_file")}
}

func (in *toolInput) pig() tool.Tool {
	return tool.Pig{
		Script: in.Text("script"), Conf: in.properties("conf"), Params: in.properties("params").Pairs(),
		ParamFiles: in.Texts("param_files"), Args: in.Texts("args"),
	}
}

func (in *toolInput) generic() tool.Generic {
	return tool.Generic{Conf: in.properties("conf"), Files: in.Texts("files"), Archives: in.Texts("archives"), LibJars: in.Texts("jars")}
}

func (in *toolInput) sqoop() tool.Tool {
	return tool.Sqoop{Command: in.Text("command"), Generic: in.generic(), Args: in.Texts("args")}
}

func (in *toolInput) mapReduce() tool.Tool {
	switch {
	case in.Has("mapper"):
		return tool.Streaming{
			Generic: in.generic(), Input: in.Texts("input"), Output: in.Text("output"),
			Mapper: in.Text("mapper"), Reducer: in.Text("reducer"), Combiner: in.Text("combiner"), Args: in.Texts("args"),
		}
	case in.Has("pipes"):
		return tool.Pipes{Generic: in.generic(), Input: in.Texts("input"), Output: in.Text("output"), Program: in.Text("pipes"), Args: in.Texts("args")}
	default:
		return tool.Jar{Jar: in.Text("jar"), Class: in.Text("class"), Generic: in.generic(), PlainMain: in.Input["generic_options"] == false, Args: in.Texts("args")}
	}
}

func (in *toolInput) distCp() tool.Tool {
	return tool.DistCp{Conf: in.properties("conf"), Args: in.Texts("args"), From: in.Texts("from"), To: in.Text("to")}
}

func (in *toolInput) java() tool.Tool {
	java := tool.Java{
		Class: in.Text("class"), Jar: in.Text("jar"), Classpath: in.Texts("classpath"),
		Options: in.Texts("options"), Properties: in.properties("properties"), Args: in.Texts("args"),
	}
	if in.Input["hadoop_classpath"] == true {
		java.Hadoop = tool.WithHadoop
	}
	return java
}

func (in *toolInput) ssh() tool.Tool {
	return tool.SSH{
		Host: in.Text("host"), User: in.Text("user"), Port: in.Text("port"), Identity: in.Text("identity"),
		Options: in.properties("options"), Command: in.Text("script"), Args: in.Texts("args"),
	}
}

var (
	// Hive scripts are searched with regular expressions, since they may hold client commands that are not SQL.
	hiveComment    = lazy.Regexp(`--.*`)
	hiveVariable   = lazy.Regexp(`\$\{(?:hivevar:)?(\w+)\}`)
	hiveSourceFile = lazy.Regexp(`(?im)^\s*(source|!run)\s`)
)

// checkHiveVariables refuses statements with a ${name} that nothing defines. Hive would leave it in a string as it is,
// and Spark's server would put nothing in its place.
func checkHiveVariables(in stepio.Input) error {
	query, err := sqlstep.HiveQuery(in["query"])
	if err != nil {
		return err
	}
	script, _ := os.ReadFile(in.Text("script")) // A script that is not on this worker goes unchecked.
	statements := hiveComment().ReplaceAllString(query+string(script), "")
	args := in.Texts("args")
	if slices.Contains(args, "-i") || hiveSourceFile().MatchString(statements) {
		return nil // The script loads another file, which may define any variable.
	}
	vars, _ := in.Object("vars") // InvocationOf has already checked vars and conf.
	conf, _ := in.Object("conf")
	elsewhere := strings.Join(append(args, in.Text("url")), " ")
	for _, match := range hiveVariable().FindAllStringSubmatch(statements, -1) {
		name := match[1]
		set := regexp.MustCompile(`(?i:\bset\s+)(\w+:)?` + name + `\s*=`)
		if !vars.Has(name) && !conf.Has(name) && !strings.Contains(elsewhere, name+"=") && !set.MatchString(statements) {
			return fmt.Errorf(`the statements use %s, which nothing defines: add %s to "vars"`, match[0], name)
		}
	}
	return nil
}
