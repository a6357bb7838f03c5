package fromoozie

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func (j *actionTranslator) args(name string) convert.List { return convert.ListOf(j.all(j.body, name)) }

func (j *actionTranslator) java() {
	if j.body.Child("capture-output") != nil {
		j.refuse("the output of a Java program is not captured: have it write key=value lines to $TIDEWAY_OUTPUT")
	}
	j.needInPlace()
	j.dropConfiguration("oozie.action.conf.xml")
	classpath := convert.List{convert.Literal("."), convert.Literal("*")}
	if jars, others := j.libraries(); len(jars)+len(others) > 0 {
		classpath = append(classpath, convert.Literal("lib"), convert.Literal("lib/*"))
	}
	body := convert.Fields{}.With("class", j.one("main-class")).With("classpath", classpath)
	if root, _ := j.system.Data("/"); strings.HasPrefix(root.FileSystem(), "hdfs:") {
		body = body.With("hadoop_classpath", convert.Verbatim("true"))
	}
	j.is("java", body.With("options", convert.ListOf(j.words(action.SplitWords, "java-opts", "java-opt"))).With("args", j.args("arg")))
}

// script returns the file of Hive's or Pig's statements.
func (j *actionTranslator) script() convert.Text {
	j.needInPlace()
	j.dropLibraries()
	written := j.fixedIn(j.body, "script")
	if written == "" {
		return nil
	}
	return convert.Literal(j.locate(written).from)
}

// query keeps values as code: in Oozie's one may be any part of a statement, and in a native one it would be a literal.
func (j *actionTranslator) query() convert.Text {
	query := j.one("query")
	for i, part := range query {
		if part.Kind == convert.ExpressionPart {
			query[i].Source = "raw(" + part.Source + ")"
			j.notef(convert.Warning, "values are pasted into <query> as code: take raw() off those that are literals, and use ident() for names")
		}
	}
	return query
}

func (j *actionTranslator) hive() {
	body := convert.Fields{}.With("script", j.script()).With("query", j.query())
	if j.body.Name == "hive2" {
		body = body.With("url", j.one("jdbc-url")).With("user", j.property(job.UserName, false))
		if password := j.one("password"); password != nil {
			body = body.With("password", password)
			j.notef(convert.Changed, "the password is now in the DAG file: use a secret, or password_file")
		}
	} else {
		body = body.With("conf", fieldsOf(j.configuration()))
	}
	j.is("hive", body.With("vars", fieldsOf(j.pairs("param"))).With("args", j.args("argument")))
}

func (j *actionTranslator) pig() {
	j.is("pig", convert.Fields{}.With("script", j.script()).With("params", fieldsOf(j.pairs("param"))).
		With("conf", fieldsOf(j.configuration())).With("args", j.args("argument")))
}

// generic adds what Hadoop's generic options carry.
func (j *actionTranslator) generic(body convert.Fields, settings map[string]convert.Text) convert.Fields {
	lists := j.shipped("")
	return body.With("conf", fieldsOf(settings)).With("jars", lists["jars"]).With("files", lists["files"]).With("archives", lists["archives"])
}

func (j *actionTranslator) sqoop() {
	split := atSpaces
	if strings.EqualFold(job.PropertiesOf(j.body.Child("configuration"))["oozie.action.sqoop.shellsplitter"], "true") {
		split = action.SplitWords
	}
	args := append(j.all(j.body, "arg"), j.words(split, "command")...)
	if len(args) > 0 && strings.EqualFold(args[0].Template(), "sqoop") {
		args = args[1:]
	}
	if len(args) == 0 {
		j.refuse("<sqoop> names no tool")
		return
	}
	j.is("sqoop", j.generic(convert.Fields{}.With("command", args[0]), j.configuration()).With("args", convert.ListOf(args[1:])))
}

func (j *actionTranslator) mapReduce() {
	var body convert.Fields
	var args convert.List
	option := func(name string, values ...convert.Text) {
		for _, text := range values {
			args = append(args, convert.Literal(name), text)
		}
	}
	switch streaming, pipes := j.body.Child("streaming"), j.body.Child("pipes"); {
	case j.body.Child("config-class") == nil && streaming.TextOf("mapper") != "":
		body = body.With("mapper", convert.Literal(j.fixedIn(streaming, "mapper"))).With("reducer", convert.Literal(j.fixedIn(streaming, "reducer")))
		if option("-cmdenv", j.all(streaming, "env")...); streaming.Child("record-reader") != nil {
			option("-inputreader", convert.Join(j.all(streaming, "record-reader", "record-reader-mapping"), ","))
		}
	case j.body.Child("config-class") == nil && pipes.TextOf("program") != "":
		program, _, _ := strings.Cut(j.fixedIn(pipes, "program"), "#")
		body = body.With("pipes", convert.Literal(j.locate(program).from))
		for _, name := range []string{"map", "reduce", "inputformat", "partitioner", "writer"} {
			option("-"+name, j.all(pipes, name)...)
		}
	default:
		j.refuse("the kind mapreduce submits no job that is only a configuration: give it a jar with a main class")
		return
	}
	settings := j.configuration()
	for _, names := range [][3]string{
		{"input", "mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"}, {"output", "mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir"},
	} {
		folder := settings[names[1]]
		if folder == nil {
			folder = settings[names[2]]
		}
		if body = body.With(names[0], folder); folder == nil {
			j.refuse("the configuration has no %s", names[2])
		}
		delete(settings, names[1])
		delete(settings, names[2])
	}
	j.is("mapreduce", j.generic(body, settings).With("args", args))
}

func (j *actionTranslator) distcp() {
	args := j.all(j.body, "arg")
	from := len(args) - 2
	if from < 0 || strings.HasPrefix(args[from].Template(), "-") || strings.HasPrefix(args[from+1].Template(), "-") {
		j.refuse("the arguments of <distcp> do not end in a source and a target")
		return
	}
	j.needInPlace()
	j.dropLibraries()
	if options := j.one("java-opts"); options != nil {
		j.task.Env = map[string]convert.Text{"HADOOP_CLIENT_OPTS": options}
	}
	j.is("distcp", convert.Fields{}.With("from", args[from]).With("to", args[from+1]).
		With("conf", fieldsOf(j.configuration())).With("args", convert.ListOf(args[:from])))
}

// keepToolPaths has a tool get its paths and arguments as Oozie would give them. A DAG file refuses a $NAME that
// looks meant for a shell, and takes a wildcard in a value for text.
func keepToolPaths(body convert.Fields) convert.Fields {
	for i, field := range body {
		switch field.Key {
		case "from", "input":
			body[i].Value = mapTexts(field.Value, func(path convert.Text) convert.Text { return quoteDollars(asGlob(path)) })
		case "to", "output":
			body[i].Value = mapTexts(field.Value, asName)
		case "app", "script", "pipes", "jars", "files", "archives", "py_files", "args":
			body[i].Value = mapTexts(field.Value, quoteDollars)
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

// asGlob lets the wildcards in values match.
func asGlob(path convert.Text) convert.Text {
	glob := slices.Clone(path)
	for i, part := range path {
		if part.Kind == convert.ExpressionPart {
			glob[i].Source = "raw(" + part.Source + ")"
		}
	}
	return glob
}

func quoteDollars(text convert.Text) (quoted convert.Text) {
	for _, part := range text {
		if part.Kind != convert.LiteralPart {
			quoted = append(quoted, part)
			continue
		}
		for i, between := range strings.Split(part.Source, "$") {
			if i > 0 {
				quoted = append(quoted, convert.Expression(strconv.Quote("$"))...)
			}
			quoted = append(quoted, convert.Literal(between)...)
		}
	}
	return quoted
}
