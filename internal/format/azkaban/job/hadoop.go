package job

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// sparkOptions are the keys that are options of spark-submit by the same name.
const sparkOptions = `master deploy-mode class name jars packages repositories py-files files
	properties-file driver-memory driver-library-path driver-class-path executor-memory proxy-user
	executor-cores driver-cores queue num-executors archives principal keytab`

func (l launch) spark() ([][]string, error) {
	application, err := l.props.required("execution-jar", "the jar or Python file to submit")
	if err != nil {
		return nil, err
	}
	var args []string
	// Azkaban's wrapper is the driver's JVM, so jvm.args are the driver's options too.
	if options := strings.TrimSpace(l.props["jvm.args"] + " " + l.props["driver-java-options"]); options != "" {
		args = append(args, "--driver-java-options", options)
	}
	for key := range strings.FieldsSeq(sparkOptions) {
		value := strings.TrimSpace(l.props[key])
		if key == "jars" {
			jars, err := l.files.jars(key, l.props.list(key)...)
			if err != nil {
				return nil, err
			}
			value = strings.Join(jars, ",")
		}
		if value != "" {
			args = append(args, "--"+key, value)
		}
	}
	args = append(args, l.pairs("--conf", "conf.")...)
	for name := range l.props.under("flag.") {
		if l.props.isTrue("flag." + name) {
			args = append(args, "--"+name)
		}
	}
	spark := tool.Spark{App: strings.TrimSpace(application), Options: args, Args: strings.FieldsFunc(l.props["params"], func(r rune) bool { return r == ' ' })}
	in, err := spark.Invocation()
	if err != nil {
		return nil, errorf("execution-jar", "it would be taken for an option; set it to the jar or Python file to submit")
	}
	return l.use(in, slices.Concat(args, []string{spark.App}, spark.Args)), nil
}

func (l launch) hive() ([][]string, error) {
	source, err := l.hiveSource()
	if err != nil {
		return nil, err
	}
	args := l.pairs("-hiveconf", "hiveconf.")
	if l.props.isTrue("debug") {
		args = append(args, "-hiveconf", "hive.root.logger=INFO,console")
	}
	args = append(args, l.pairs("-hivevar", "hivevar.")...)
	args = append(args, source...)
	return l.use(tool.HiveWith(args), args), nil
}

// hiveSource returns the arguments that say what to run, in either variant of the type.
func (l launch) hiveSource() ([]string, error) {
	action := strings.TrimSpace(l.props["azk.hive.action"])
	if action == "" || l.props["hive.script"] != "" {
		script, err := l.props.required("hive.script", "the file of queries, or use azk.hive.action=execute.query with hive.query")
		return []string{"-f", strings.TrimSpace(script)}, err
	}
	if action != "execute.query" {
		return nil, errorf("azk.hive.action", "only execute.query is supported; write the action as a query")
	}
	var sources [][]string
	if query := l.props["hive.query"]; query != "" {
		sources = append(sources, []string{"-e", query})
	}
	var lines []string
	for n := range 100 { // Unlike command.N, these may have gaps.
		if line, ok := l.props[fmt.Sprintf("hive.query.%02d", n)]; ok {
			lines = append(lines, line)
		}
	}
	if len(lines) > 0 {
		sources = append(sources, []string{"-e", strings.Join(lines, "\n")})
	}
	if file := strings.TrimSpace(l.props["hive.query.file"]); file != "" {
		sources = append(sources, []string{"-f", file})
	}
	if len(sources) != 1 {
		return nil, errorf("azk.hive.action", "execute.query needs one source of queries; "+
			"set exactly one of hive.query, hive.query.01 and so on, or hive.query.file")
	}
	return sources[0], nil
}

func (l launch) pig() ([][]string, error) {
	script, err := l.props.required("pig.script", "the file to run")
	if err != nil {
		return nil, err
	}
	var args []string
	// Pig takes -D only before its other options, and these lists only with colons.
	for _, key := range []string{"udf.import.list", "pig.additional.jars"} {
		if items := l.props.list(key); len(items) > 0 {
			args = append(args, "-D"+key+"="+strings.Join(items, ":"))
		}
	}
	args = append(args, l.pairs("-param", "param.")...)
	for _, file := range l.props.list("paramfile") {
		args = append(args, "-param_file", file)
	}
	if l.props.isTrue("debug") {
		args = append(args, "-debug", "DEBUG") // Without a level it would take the script for one.
	}
	args = append(args, strings.TrimSpace(script))
	return l.use(tool.PigWith(args), args), nil
}

// pairs returns option and name=value for each key that is prefix and a name.
func (l launch) pairs(option, prefix string) []string {
	var args []string
	for name, value := range l.props.under(prefix) {
		// These are defaults of flow parameters, and not names that Pig accepts.
		if !strings.HasPrefix(prefix+name, "param.override.") {
			args = append(args, option, name+"="+value)
		}
	}
	return args
}
