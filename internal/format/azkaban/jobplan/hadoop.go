package jobplan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// sparkOptions are the properties that become the spark-submit options of the same name.
const sparkOptions = `master deploy-mode class name jars packages repositories py-files files
	properties-file driver-memory driver-library-path driver-class-path executor-memory proxy-user
	executor-cores driver-cores queue num-executors archives principal keytab`

func (b commandBuilder) spark() ([][]string, error) {
	application, err := b.props.required("execution-jar", "the jar or Python file to submit")
	if err != nil {
		return nil, err
	}
	var args []string
	// Azkaban runs the Spark driver inside the job's own JVM, so jvm.args must be passed on to the driver.
	if options := strings.TrimSpace(b.props["jvm.args"] + " " + b.props["driver-java-options"]); options != "" {
		args = append(args, "--driver-java-options", options)
	}
	for key := range strings.FieldsSeq(sparkOptions) {
		value := strings.TrimSpace(b.props[key])
		if key == "jars" {
			jars, err := b.files.jars(key, java.SplitList(b.props[key])...)
			if err != nil {
				return nil, err
			}
			value = strings.Join(jars, ",")
		}
		if value != "" {
			args = append(args, "--"+key, value)
		}
	}
	args = append(args, b.optionPairs("--conf", "conf.")...)
	for name := range b.props.withPrefix("flag.") {
		if java.IsTrue(b.props["flag."+name]) {
			args = append(args, "--"+name)
		}
	}
	spark := tool.Spark{App: strings.TrimSpace(application), Options: args, Args: strings.FieldsFunc(b.props["params"], func(r rune) bool { return r == ' ' })}
	in, err := spark.Invocation()
	if err != nil {
		return nil, errorf("execution-jar", "it would be taken for an option; set it to the jar or Python file to submit")
	}
	return b.useTool(in, slices.Concat(args, []string{spark.App}, spark.Args)), nil
}

func (b commandBuilder) hive() ([][]string, error) {
	source, err := b.hiveSource()
	if err != nil {
		return nil, err
	}
	args := b.optionPairs("-hiveconf", "hiveconf.")
	if java.IsTrue(b.props["debug"]) {
		args = append(args, "-hiveconf", "hive.root.logger=INFO,console")
	}
	args = append(args, b.optionPairs("-hivevar", "hivevar.")...)
	args = append(args, source...)
	return b.useTool(tool.HiveWith(args), args), nil
}

// hiveSource returns the arguments that name the script or the query, for both variants of Azkaban's hive job type.
func (b commandBuilder) hiveSource() ([]string, error) {
	action := strings.TrimSpace(b.props["azk.hive.action"])
	if action == "" || b.props["hive.script"] != "" {
		script, err := b.props.required("hive.script", "the file of queries, or use azk.hive.action=execute.query with hive.query")
		return []string{"-f", strings.TrimSpace(script)}, err
	}
	if action != "execute.query" {
		return nil, errorf("azk.hive.action", "only execute.query is supported; write the action as a query")
	}
	var sources [][]string
	if query := b.props["hive.query"]; query != "" {
		sources = append(sources, []string{"-e", query})
	}
	var lines []string
	for n := range 100 { // Unlike command.N, these may have gaps.
		if line, ok := b.props[fmt.Sprintf("hive.query.%02d", n)]; ok {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		sources = append(sources, []string{"-e", strings.Join(lines, "\n")})
	}
	if file := strings.TrimSpace(b.props["hive.query.file"]); file != "" {
		sources = append(sources, []string{"-f", file})
	}
	if len(sources) != 1 {
		return nil, errorf("azk.hive.action", "execute.query needs one source of queries; "+
			"set exactly one of hive.query, hive.query.01 and so on, or hive.query.file")
	}
	return sources[0], nil
}

func (b commandBuilder) pig() ([][]string, error) {
	script, err := b.props.required("pig.script", "the file to run")
	if err != nil {
		return nil, err
	}
	var args []string
	// Pig accepts -D only before its other options, and wants colons between the items of these lists.
	for _, key := range []string{"udf.import.list", "pig.additional.jars"} {
		if items := java.SplitList(b.props[key]); len(items) > 0 {
			args = append(args, "-D"+key+"="+strings.Join(items, ":"))
		}
	}
	args = append(args, b.optionPairs("-param", "param.")...)
	for _, file := range java.SplitList(b.props["paramfile"]) {
		args = append(args, "-param_file", file)
	}
	if java.IsTrue(b.props["debug"]) {
		args = append(args, "-debug", "DEBUG") // Without a level, Pig would read the script's name as the level.
	}
	args = append(args, strings.TrimSpace(script))
	return b.useTool(tool.PigWith(args), args), nil
}

// optionPairs returns the arguments "option name=value" for each property whose key is prefix followed by name.
func (b commandBuilder) optionPairs(option, prefix string) []string {
	var args []string
	for name, value := range b.props.withPrefix(prefix) {
		// param.override.* sets the default of a flow parameter, and is not a name that Pig accepts.
		if !strings.HasPrefix(prefix+name, "param.override.") {
			args = append(args, option, name+"="+value)
		}
	}
	return args
}
