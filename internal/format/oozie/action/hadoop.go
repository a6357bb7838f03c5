package action

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

const hadoopClasspath = "HADOOP_CLASSPATH"

// genericOptions returns Hadoop's generic options, which pass the configuration to a tool and ship the files to its tasks.
func (a *action) genericOptions() tool.Generic {
	a.extendClasspath(hadoopClasspath)
	generic := tool.Generic{Conf: a.toolConf()}
	generic.LibJars, generic.Files, generic.Archives = a.shippedURIs("")
	return generic
}

func (a *action) mapReduce() (tool.Tool, error) {
	if a.Body.TextOf("config-class") != "" {
		return nil, withCode(codeMainThrew, "config-class", errors.New("it is not supported, as it needs Oozie's launcher: put its settings in <configuration>, or use a java action"))
	}
	generic := a.genericOptions()
	if generic.Conf["mapred.job.name"] == "" && generic.Conf["mapreduce.job.name"] == "" {
		generic.Conf["mapreduce.job.name"] = a.JobID + "@" + a.Name
	}
	if streaming := a.Body.Child("streaming"); streaming != nil {
		return a.streaming(streaming, generic), nil
	}
	if pipes := a.Body.Child("pipes"); pipes != nil {
		return a.pipes(pipes, generic)
	}
	// mapred job -submit ignores the generic options, so set the properties that they would set.
	for name, uris := range map[string][]string{"tmpjars": generic.LibJars, "tmpfiles": generic.Files, "tmparchives": generic.Archives} {
		if all := append(java.SplitList(generic.Conf[name]), uris...); all != nil {
			generic.Conf[name] = strings.Join(all, ",")
		}
	}
	// Oozie submits through the old MapReduce API, in which these properties default to false.
	for _, name := range []string{"mapred.mapper.new-api", "mapred.reducer.new-api"} {
		generic.Conf[name] = cmp.Or(generic.Conf[name], "false")
	}
	return tool.ConfiguredJob{Conf: generic.Conf}, nil
}

// takeInputOutput returns the job's input and output folders, to be passed as arguments. It removes them from conf,
// since Hadoop would otherwise read the input twice.
func (a *action) takeInputOutput(conf tool.Properties) (input []string, output string) {
	take := func(name, oldName string) string {
		value := cmp.Or(conf[name], conf[oldName])
		delete(conf, name)
		delete(conf, oldName)
		if value == "" && a.preview && a.settings.JobXML != nil {
			return "(" + oldName + " of job-xml)"
		}
		return value
	}
	// The input stays one argument: Hadoop itself splits it at the commas that are not part of a glob.
	if folders := take("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir"); folders != "" {
		input = []string{folders}
	}
	return input, take("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir")
}

func (a *action) streaming(e *xmltree.Element, generic tool.Generic) tool.Tool {
	command := tool.Streaming{Generic: generic, Mapper: e.TextOf("mapper"), Reducer: e.TextOf("reducer"), Env: e.Texts("env")}
	command.Input, command.Output = a.takeInputOutput(generic.Conf)
	if reader := e.TextOf("record-reader"); reader != "" {
		command.InputReader = strings.Join(append([]string{reader}, e.Texts("record-reader-mapping")...), ",")
	}
	return command
}

func (a *action) pipes(e *xmltree.Element, generic tool.Generic) (tool.Tool, error) {
	command := tool.Pipes{
		Generic: generic, Map: e.TextOf("map"), Reduce: e.TextOf("reduce"),
		InputFormat: e.TextOf("inputformat"), Partitioner: e.TextOf("partitioner"), Writer: e.TextOf("writer"),
	}
	command.Input, command.Output = a.takeInputOutput(generic.Conf)
	if program := e.TextOf("program"); program != "" {
		s, err := a.addShipped("program", program)
		if err != nil {
			return nil, err
		}
		command.Program = s.uri()
	}
	return command, nil
}

func (a *action) distcp() (tool.Tool, error) {
	a.extendClasspath(hadoopClasspath)
	options, err := a.javaOptions()
	return tool.DistCp{Conf: a.toolConf(), JavaOptions: options, Args: a.Body.Texts("arg")}, err
}

func (a *action) sqoop() (tool.Tool, error) {
	args := a.Body.Texts("arg")
	if command := a.Body.TextOf("command"); strings.EqualFold(a.configuration.Get("oozie.action.sqoop.shellsplitter"), "true") {
		words, err := SplitWords(command)
		if err != nil {
			return nil, withCode(codeMainThrew, "command", err)
		}
		args = append(args, words...)
	} else {
		args = append(args, strings.Fields(command)...)
	}
	if len(args) > 0 && strings.EqualFold(args[0], "sqoop") {
		args = args[1:]
	}
	if len(args) == 0 {
		return nil, errors.New("it names no tool: start the command with one, such as import")
	}
	return tool.Sqoop{Command: args[0], Generic: a.genericOptions(), Args: args[1:]}, nil
}

func (a *action) java() (tool.Tool, error) {
	options, err := a.javaOptions()
	return tool.Java{
		Class: a.Body.TextOf("main-class"), Options: options, Args: a.Body.Texts("arg"),
		Classpath: []string{a.dir, a.dir + "/*"}, Hadoop: tool.WithHadoopIfInstalled,
		Properties: tool.Properties{
			"oozie.action.conf.xml": a.configurationFile(), "oozie.action.output.properties": a.outputFile(),
			"oozie.job.id": a.JobID, "oozie.action.id": a.JobID + "@" + a.Name,
		},
	}, err
}

// javaOptions treats <java-opts> and <java-opt> alike, since Oozie joins them into one line for a shell.
func (a *action) javaOptions() ([]string, error) {
	options, err := SplitWords(strings.Join(a.Body.Texts("java-opts", "java-opt"), " "))
	return options, withCode(codeMainThrew, "java-opts", err)
}
