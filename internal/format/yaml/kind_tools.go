package yaml

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

var (
	toolText       = nonBlank(textTemplate)
	toolList       = dataTemplate(textList)
	validProperty  = keyRule(`%.60q cannot be a name: write "name: value", with no = in the name`, func(c rune) bool { return c == '=' })
	toolProperties = dataTemplate(mapOf("a mapping of names to text", validProperty, textLeaf))
	toolSwitch     = refine(boolean, func(_ *reader, _ field, on bool) dag.Expr { return template.LiteralData(on) })

	// toolOperand is text that stands on a command line with no option before it, and so must not look like an option.
	toolOperand = refine(toolText, func(r *reader, f field, e dag.Expr) dag.Expr {
		if strings.HasPrefix(f.text, "-") {
			r.errorf(f.node, "%s begins with -, and would be taken for an option: give options under the key that is for them", f.name)
		}
		return e
	})

	// No shell expands a tool's paths. Hadoop and Spark match globs themselves, but only in the paths that they read.
	toolFile  = unexpanded(toolOperand)
	toolFiles = dataTemplate(listOf(textList.expected, unexpanded(textLeaf)))
	toolGlobs = globTemplate(nonEmpty(listOf(textList.expected, unexpanded(textLeaf))))

	// toolArguments refuses $NAME at the start of a value, since no shell will expand it. A $ elsewhere is allowed,
	// because it may be meant for the tool, as in a query.
	toolArguments = listOf(textList.expected, refine(textLeaf, func(r *reader, f field, arg dag.Value) dag.Value {
		if match := leadingVariable().FindStringSubmatch(f.text); match != nil {
			r.errorf(f.node, `%s is not expanded, since no shell reads this argument: use a template such as {{ vars.NAME }}, or write {{ "$" }} for a dollar sign`, match[1])
		}
		return arg
	}))
	leadingVariable = lazy.Regexp(`^(?:[\w.-]+=)?(\$\{[A-Z][A-Z0-9_]*\}|\$[A-Z][A-Z0-9_]*\b)`)

	classpathEntry = refine(unexpanded(textLeaf), func(r *reader, f field, entry dag.Value) dag.Value {
		for part := range strings.SplitSeq(r.typedText(f), ":") {
			if dag.HasWildcard(strings.TrimSuffix("/"+part, "/*")) {
				r.errorf(f.node, "java would pass over %.60q, as its only glob is a * for all jars of a folder: write it like lib/*", part)
			}
		}
		return entry
	})

	confKey     = input("conf", "Configuration properties.", toolProperties).calledElsewhere("configuration", "config", "hiveconf", "hiveconfs", "properties")
	argsKey     = input("args", "Further arguments, one for each item.", dataTemplate(toolArguments)).calledElsewhere("arguments", "application_args")
	jarsKey     = input("jars", "Jars for the job's classpath.", toolFiles).calledElsewhere("libjars")
	filesKey    = input("files", "Files for the job's working directories.", toolFiles)
	archivesKey = input("archives", "Archives to unpack there.", toolFiles)

	sparkTask = shorthand("app", toolTask(dag.SparkStep, "an application, or a mapping with app", checkSpark,
		input("app", "The jar or Python file.", toolFile).mandatory().calledElsewhere("application", "jar", "script"),
		input("class", "The jar's main class.", toolText).calledElsewhere("java_class", "main_class"),
		input("name", "The application's name.", toolText),
		input("master", "Such as yarn or local[*]. By default, that of spark-defaults.conf.", toolText).calledElsewhere("conn_id"),
		input("deploy_mode", "client or cluster.", ifFixed(toolText, oneOf(words("client", "cluster")))).calledElsewhere("mode"),
		input("queue", "The YARN queue.", toolText).calledElsewhere("yarn_queue"),
		input("driver_memory", "Such as 2g.", toolText),
		input("executor_memory", "Such as 4g.", toolText),
		input("executor_cores", "The cores of each executor.", toolText),
		input("num_executors", "How many executors there are.", toolText),
		input("packages", "Maven coordinates of jars.", toolList),
		input("py_files", "Files for the Python path.", toolFiles),
		input("options", "Further arguments of spark-submit, before the application.", toolList).calledElsewhere("spark_opts"),
		jarsKey, filesKey, archivesKey, confKey, argsKey))

	hiveTask = toolTask(dag.HiveStep, "a mapping with script or query", checkHive,
		input("script", "A file of statements.", unexpanded(toolText)).calledElsewhere("file"),
		input("query", "The statements. Values in {{ }} become literals.", sqlTemplate).calledElsewhere("hql", "sql"),
		input("vars", "Values of the ${name} in the statements.", toolProperties).calledElsewhere("hivevar", "hivevars", "params"),
		input("url", "The JDBC URL of HiveServer2. With it, beeline runs in place of hive.", toolOperand).calledElsewhere("jdbc_url", "hive_cli_conn_id"),
		input("user", "With url: the user.", toolText),
		input("password", "With url: the password.", toolText),
		input("password_file", "With url: a file that holds the password.", unexpanded(toolText)),
		confKey, argsKey)

	pigTask = shorthand("script", toolTask(dag.PigStep, "a script's file, or a mapping with script", always(tool.Driven),
		input("script", "The file to run.", toolFile).mandatory().calledElsewhere("file", "pig"),
		input("params", "Values of the $name in the script.", toolProperties).calledElsewhere("vars"),
		input("param_files", "Files of more.", toolFiles),
		confKey, argsKey))

	sqoopTask = toolTask(dag.SqoopStep, "a mapping with command and args", checkSqoop,
		input("command", "Sqoop's tool, such as import.", toolOperand).mandatory().calledElsewhere("tool", "cmd_type"),
		jarsKey, filesKey, archivesKey, confKey, argsKey)

	mapReduceTask = toolTask(dag.MapReduceStep, "a mapping with jar, mapper or pipes", checkMapReduce,
		input("jar", "A jar whose program submits the job.", toolFile),
		input("class", "With jar: the main class, or the name of a program in it.", toolOperand).calledElsewhere("main_class"),
		input("generic_options", "With jar: false if the program does not take -D options.", toolSwitch),
		input("mapper", "The command that maps, for a streaming job.", toolText).calledElsewhere("streaming"),
		input("reducer", "With mapper: the command that reduces.", toolText),
		input("combiner", "With mapper: the command that combines.", toolText),
		input("pipes", "The program of a pipes job.", unexpanded(toolText)).calledElsewhere("program"),
		input("input", "With mapper or pipes: the paths to read.", toolGlobs),
		input("output", "With mapper or pipes: the folder to write.", onePath(textTemplate)),
		jarsKey, filesKey, archivesKey, confKey, argsKey)

	distCpTask = toolTask(dag.DistCpStep, "a mapping with from and to", always(tool.Submitted),
		input("from", "The paths to copy.", toolGlobs).mandatory().calledElsewhere("source", "sources", "src"),
		input("to", "Where they go.", onePath(toolOperand)).mandatory().calledElsewhere("target", "destination", "dest"),
		confKey, argsKey.calledElsewhere("options"))

	javaTask = toolTask(dag.JavaStep, "a mapping with class or jar", checkJava,
		input("class", "The main class.", toolOperand).calledElsewhere("main_class"),
		input("jar", "A jar that holds the class, or names it in its manifest.", toolFile),
		input("classpath", "Jars and folders.", dataTemplate(listOf(textList.expected, classpathEntry))).calledElsewhere("cp"),
		input("hadoop_classpath", "true adds Hadoop's classes and configuration.", toolSwitch),
		input("options", "Options of the JVM.", toolList).calledElsewhere("java_opts", "jvm_args"),
		input("properties", "System properties.", toolProperties).calledElsewhere("conf"),
		argsKey)

	sshTask = toolTask(dag.SSHStep, "a mapping with host and command", always(tool.Local),
		input("host", "HOST or USER@HOST.", toolOperand).mandatory().calledElsewhere("remote_host", "ssh_conn_id"),
		define("command", "A script, or a list of a program and its arguments.", remoteCommand,
			func(s *dag.Step, v remote) { setInput(s, v.input, v.value) }).mandatory().calledElsewhere("run", "script"),
		input("user", "The user there.", toolOperand).calledElsewhere("username"),
		input("port", "The port.", ifFixed(toolText, integer(1, 65535))),
		input("identity", "The file of a private key.", toolText).calledElsewhere("key_file", "key"),
		input("options", "Options of ssh_config.", toolProperties))

	remoteCommand = either("a script, or a list of a program and its arguments",
		refine(nonBlank(templated("a remote script", func(source string, names template.Names) (dag.Expr, []template.Fault) {
			return template.CompileScript(source, nil, names)
		}, dag.Literal)), func(_ *reader, _ field, e dag.Expr) remote { return remote{"script", e} }),
		refine(dataTemplate(nonEmpty(toolArguments)), func(_ *reader, _ field, e dag.Expr) remote { return remote{"args", e} }))
)

// remote is the command of an ssh task. input names the step input that receives it: "script" or "args".
type remote struct {
	input string
	value dag.Expr
}

// toolUse is the step that runs a tool such as Spark. relation says whether and how the tool starts work on a cluster.
type toolUse struct {
	step     dag.Step
	relation tool.Relation
}

func (t *taskDraft) setTool(use toolUse) {
	t.Commands, t.External = []dag.Command{{Step: &use.step}}, use.relation.External()
}

// toolCheck checks that the keys of a tool fit together, and returns how the tool relates to a cluster.
type toolCheck func(r *reader, f field) tool.Relation

func toolTask(name dag.StepName, expected string, check toolCheck, keys ...key[dag.Step]) form[toolUse] {
	return refine(object(expected, newTable(string(name), adviseInKind, keys...)), func(r *reader, f field, s dag.Step) toolUse {
		s.Name = name
		return toolUse{s, check(r, f)}
	})
}

func always(relation tool.Relation) toolCheck {
	return func(*reader, field) tool.Relation { return relation }
}

// needs reports an error for each of keys that f gives, unless their prerequisite is met. what names the prerequisite.
func (r *reader) needs(f field, met bool, what string, keys ...string) {
	for _, name := range keys {
		if value := f.given(name); value != nil && !met {
			r.errorf(value, "%s has no meaning without %s: add that, or remove it", name, what)
		}
	}
}

func checkSpark(r *reader, f field) tool.Relation {
	fixed := func(name string) string {
		if value := f.given(name); value != nil && r.isFixed(value) {
			return value.text
		}
		return ""
	}
	for _, option := range valuesAt(f.node, "options") {
		if name, _, _ := strings.Cut(option.text, "="); name == "--master" || name == "--deploy-mode" {
			r.errorf(option, "%s decides how the job is followed: give it as the key %s", name, strings.ReplaceAll(name[2:], "-", "_"))
		}
	}
	if _, err := (tool.Spark{App: "app", Master: fixed("master"), DeployMode: fixed("deploy_mode")}).Invocation(); err != nil {
		r.errorf(f.given("master"), "%v", err)
	}
	return tool.SparkRelation(fixed("master"), fixed("deploy_mode"))
}

func checkHive(r *reader, f field) tool.Relation {
	if r.exclusive(f.node, []string{"script", "query"}, "keep one of them") == "" {
		r.errorf(f.node, `hive has nothing to run: add "script" or "query"`)
	}
	r.exclusive(f.node, []string{"password", "password_file"}, "keep one of them")
	served := f.given("url") != nil
	if r.needs(f, served, `"url"`, "user", "password", "password_file"); served {
		return tool.Served
	}
	return tool.Driven
}

func checkSqoop(r *reader, f field) tool.Relation {
	if command := f.given("command"); r.isFixed(command) && len(strings.Fields(command.text)) > 1 {
		r.errorf(command, `command is only Sqoop's tool, such as import: list what follows it under "args"`)
	}
	return tool.Driven
}

func checkMapReduce(r *reader, f field) tool.Relation {
	sort := r.exclusive(f.node, []string{"jar", "mapper", "pipes"}, "a job is of one sort, so keep one of them")
	if sort == "" {
		r.errorf(f.node, `mapreduce has nothing to run: add "jar", "mapper" for a streaming job, or "pipes"`)
		return tool.Submitted
	}
	r.needs(f, sort == "jar", `"jar"`, "class", "generic_options")
	r.needs(f, sort == "mapper", `"mapper"`, "reducer", "combiner")
	r.needs(f, sort != "jar", `"mapper" or "pipes"`, "input", "output")
	if sort != "jar" && (f.given("input") == nil || f.given("output") == nil) {
		r.errorf(f.node, `the job must say what it reads and writes: give it "input" and "output"`)
	}
	if generic := f.given("generic_options"); generic != nil {
		takes, _ := parseBool(generic.text)
		r.needs(f, takes, "generic_options: true", "conf", "jars", "files", "archives")
	}
	if sort == "jar" {
		return tool.Driven
	}
	return tool.Submitted
}

func checkJava(r *reader, f field) tool.Relation {
	if f.given("class") == nil && f.given("jar") == nil {
		r.errorf(f.node, `java has nothing to run: add "class" or "jar"`)
	} else {
		r.needs(f, f.given("class") != nil, `"class"`, "classpath", "hadoop_classpath")
	}
	return tool.Local
}
