package fromoozie

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func (a *actionTranslator) args(name string) convert.List {
	return convert.ListOf(a.childTexts(a.body, name))
}

func (a *actionTranslator) java() {
	if a.body.Child("capture-output") != nil {
		a.cannotConvert("the output of a Java program is not captured: have it write key=value lines to $TIDEWAY_OUTPUT")
	}
	a.requireInPlace()
	a.dropConfiguration("oozie.action.conf.xml")
	classpath := convert.List{convert.Literal("."), convert.Literal("*")}
	if jars, others := a.libraries(); len(jars)+len(others) > 0 {
		classpath = append(classpath, convert.Literal("lib"), convert.Literal("lib/*"))
	}
	body := convert.Fields{}.With("class", a.childText("main-class")).With("classpath", classpath)
	if root, _ := a.resolver.DataPath("/"); strings.HasPrefix(root.FileSystem(), "hdfs:") {
		body = body.With("hadoop_classpath", convert.Verbatim("true"))
	}
	a.setKind("java", body.With("options", convert.ListOf(a.words(action.SplitWords, "java-opts", "java-opt"))).With("args", a.args("arg")))
}

// script returns the path of a Hive or Pig action's script.
func (a *actionTranslator) script() convert.Text {
	a.requireInPlace()
	a.dropLibraries()
	written := a.evaluateChild(a.body, "script")
	if written == "" {
		return nil
	}
	return convert.Literal(a.locate(written).from)
}

// query translates a Hive <query> with raw() values. In Oozie a value may be any part of a statement, whereas a native
// query would quote it as a literal.
func (a *actionTranslator) query() convert.Text {
	query := a.childText("query")
	if query.Has(convert.ExpressionPart) {
		a.notef(convert.Warning, "values are pasted into <query> as code: take raw() off those that are literals, and use ident() for names")
	}
	return query.Raw()
}

func (a *actionTranslator) hive() {
	body := convert.Fields{}.With("script", a.script()).With("query", a.query())
	if a.body.Name == "hive2" {
		body = body.With("url", a.childText("jdbc-url")).With("user", a.property(job.UserName, false))
		if password := a.childText("password"); password != nil {
			body = body.With("password", password)
			a.notef(convert.Changed, "the password is now in the DAG file: use a secret, or password_file")
		}
	} else {
		body = body.With("conf", fieldsOf(a.configuration()))
	}
	a.setKind("hive", body.With("vars", fieldsOf(a.pairs("param"))).With("args", a.args("argument")))
}

func (a *actionTranslator) pig() {
	a.setKind("pig", convert.Fields{}.With("script", a.script()).With("params", fieldsOf(a.pairs("param"))).
		With("conf", fieldsOf(a.configuration())).With("args", a.args("argument")))
}

// withGenericOptions adds the configuration and the shipped files to the body of a task that runs a Hadoop tool.
func (a *actionTranslator) withGenericOptions(body convert.Fields, settings map[string]convert.Text) convert.Fields {
	lists := a.shippedLists("")
	return body.With("conf", fieldsOf(settings)).With("jars", lists["jars"]).With("files", lists["files"]).With("archives", lists["archives"])
}

func (a *actionTranslator) sqoop() {
	split := atSpaces
	if strings.EqualFold(job.PropertiesOf(a.body.Child("configuration"))["oozie.action.sqoop.shellsplitter"], "true") {
		split = action.SplitWords
	}
	args := append(a.childTexts(a.body, "arg"), a.words(split, "command")...)
	if len(args) > 0 && strings.EqualFold(args[0].Template(), "sqoop") {
		args = args[1:]
	}
	if len(args) == 0 {
		a.cannotConvert("<sqoop> names no tool")
		return
	}
	a.setKind("sqoop", a.withGenericOptions(convert.Fields{}.With("command", args[0]), a.configuration()).With("args", convert.ListOf(args[1:])))
}

func (a *actionTranslator) mapReduce() {
	var body convert.Fields
	var args convert.List
	option := func(name string, values ...convert.Text) {
		for _, text := range values {
			args = append(args, convert.Literal(name), text)
		}
	}
	switch streaming, pipes := a.body.Child("streaming"), a.body.Child("pipes"); {
	case a.body.Child("config-class") == nil && streaming.TextOf("mapper") != "":
		body = body.With("mapper", convert.Literal(a.evaluateChild(streaming, "mapper"))).With("reducer", convert.Literal(a.evaluateChild(streaming, "reducer")))
		if option("-cmdenv", a.childTexts(streaming, "env")...); streaming.Child("record-reader") != nil {
			option("-inputreader", convert.Join(a.childTexts(streaming, "record-reader", "record-reader-mapping"), ","))
		}
	case a.body.Child("config-class") == nil && pipes.TextOf("program") != "":
		program, _, _ := strings.Cut(a.evaluateChild(pipes, "program"), "#")
		body = body.With("pipes", convert.Literal(a.locate(program).from))
		for _, name := range []string{"map", "reduce", "inputformat", "partitioner", "writer"} {
			option("-"+name, a.childTexts(pipes, name)...)
		}
	default:
		a.cannotConvert("the kind mapreduce submits no job that is only a configuration: give it a jar with a main class")
		return
	}
	settings := a.configuration()
	for _, names := range [][3]string{
		{"input", "mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"}, {"output", "mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"},
	} {
		folder := settings[names[1]]
		if folder == nil {
			folder = settings[names[2]]
		}
		if body = body.With(names[0], folder); folder == nil {
			a.cannotConvert("the configuration has no %s", names[2])
		}
		delete(settings, names[1])
		delete(settings, names[2])
	}
	a.setKind("mapreduce", a.withGenericOptions(body, settings).With("args", args))
}

func (a *actionTranslator) distcp() {
	args := a.childTexts(a.body, "arg")
	from := len(args) - 2
	if from < 0 || strings.HasPrefix(args[from].Template(), "-") || strings.HasPrefix(args[from+1].Template(), "-") {
		a.cannotConvert("the arguments of <distcp> do not end in a source and a target")
		return
	}
	a.requireInPlace()
	a.dropLibraries()
	if options := a.childText("java-opts"); options != nil {
		a.task.Env = map[string]convert.Text{"HADOOP_CLIENT_OPTS": options}
	}
	a.setKind("distcp", convert.Fields{}.With("from", args[from]).With("to", args[from+1]).
		With("conf", fieldsOf(a.configuration())).With("args", convert.ListOf(args[:from])))
}

// keepToolPaths escapes the paths and arguments in body, so that the tool receives what Oozie would pass. Otherwise a
// DAG file would refuse a $NAME as meant for a shell, and would take a wildcard in a parameter as plain text.
func keepToolPaths(body convert.Fields) convert.Fields {
	for i, field := range body {
		switch field.Key {
		case "from", "input":
			body[i].Value = mapTexts(field.Value, func(path convert.Text) convert.Text { return path.Raw().Protect("$") })
		case "to", "output":
			body[i].Value = mapTexts(field.Value, literalPath)
		case "app", "script", "pipes", "jars", "files", "archives", "py_files", "args":
			body[i].Value = mapTexts(field.Value, func(text convert.Text) convert.Text { return text.Protect("$") })
		}
	}
	return body
}

func mapTexts(value convert.Value, change func(convert.Text) convert.Text) convert.Value {
	switch v := value.(type) {
	case convert.Text:
		return change(v)
	case convert.List:
		changed := slices.Clone(v)
		for i := range v {
			changed[i] = mapTexts(v[i], change)
		}
		return changed
	default:
		return value
	}
}
