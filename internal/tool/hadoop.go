package tool

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Generic holds the options that Hadoop's tools take before their own.
type Generic struct {
	Conf                     Properties
	Files, Archives, LibJars []string
}

func (g Generic) invocation(program Program, command, rest []string) Invocation {
	args := arguments(slices.Clone(command))
	args.each("-D", g.Conf.Pairs())
	args.list("-files", g.Files)
	args.list("-archives", g.Archives)
	args.list("-libjars", g.LibJars)
	args.add(rest...)
	return Invocation{
		Program: program, Args: args, Relation: Submitted, Passwords: passwordsIn(args),
		Tagging: Tagging{At: len(command), Option: "-D", Names: []string{mapReduceTags}},
	}
}

// Jar is a MapReduce job that a program in a jar submits.
type Jar struct {
	// Class may be left out if the jar's manifest names one.
	Jar, Class string
	Generic
	// PlainMain is set for a program that does not parse generic options, and so cannot be given a tag.
	PlainMain bool
	Args      []string
}

// Invocation uses the relation Driven: the jar's program may do more than submit a job, so its exit status counts too.
func (j Jar) Invocation() (Invocation, error) {
	command, err := []string{"jar", j.Jar}, checkOperand("the jar", j.Jar)
	if j.Class != "" {
		command, err = append(command, j.Class), cmp.Or(err, checkOperand("the class", j.Class))
	}
	in := j.invocation(HadoopProgram, command, j.Args)
	in.Relation = Driven
	generic := len(in.Args) > len(command)+len(j.Args)
	if j.PlainMain && generic {
		err = errors.New("a program that takes no generic options cannot be given properties, files, archives or jars: remove them")
	}
	// With no class, the first argument may choose the program, as in Hadoop's examples, so no tag can go before it.
	if j.PlainMain || j.Class == "" && !generic {
		in.Tagging = Tagging{}
	}
	return in, err
}

// Streaming is a MapReduce job whose mapper and reducer are commands.
type Streaming struct {
	Generic
	Input                             []string
	Output, Mapper, Reducer, Combiner string
	// InputReader is a class, followed by ",name=value" for each of its settings.
	InputReader string
	// Env holds environment variables for the mapper and the reducer, each as NAME=VALUE.
	Env  []string
	Args []string
}

func (s Streaming) Invocation() (Invocation, error) {
	var args arguments
	args.each("-input", s.Input)
	args.option("-output", s.Output)
	args.option("-mapper", s.Mapper)
	args.option("-reducer", s.Reducer)
	args.option("-combiner", s.Combiner)
	args.option("-inputreader", s.InputReader)
	args.each("-cmdenv", s.Env)
	args.add(s.Args...)
	return s.invocation(MapredProgram, []string{"streaming"}, args),
		cmp.Or(checkOperand("the job's input", strings.Join(s.Input, "")), checkOperand("the job's output", s.Output), checkPairs("the variable", s.Env))
}

// Pipes is a MapReduce job in C++.
type Pipes struct {
	Generic
	Input           []string
	Output, Program string
	// Map, Reduce, InputFormat, Partitioner and Writer are the names of Java classes.
	Map, Reduce, InputFormat, Partitioner, Writer string
	Args                                          []string
}

func (p Pipes) Invocation() (Invocation, error) {
	var args arguments
	args.list("-input", p.Input)
	args.option("-output", p.Output)
	args.option("-program", p.Program)
	args.option("-map", p.Map)
	args.option("-reduce", p.Reduce)
	args.option("-inputformat", p.InputFormat)
	args.option("-partitioner", p.Partitioner)
	args.option("-writer", p.Writer)
	args.add(p.Args...)
	return p.invocation(MapredProgram, []string{"pipes"}, args), nil
}

// JobFile is the name of the file that holds an Invocation's JobConf.
const JobFile = "job.xml"

// ConfiguredJob is a MapReduce job that its configuration wholly describes.
type ConfiguredJob struct{ Conf Properties }

// Invocation puts the tag into the job's file, because the client applies no generic options to a configured job.
func (c ConfiguredJob) Invocation() (Invocation, error) {
	if len(c.Conf) == 0 {
		return Invocation{}, errors.New("the MapReduce job has no configuration: name its classes, input and output there")
	}
	return Invocation{Program: MapredProgram, Args: []string{"job", "-submit", JobFile}, Relation: Submitted, Detaches: true, JobConf: maps.Clone(c.Conf)}, nil
}

// DistCp is a copy within or between clusters.
type DistCp struct {
	Conf Properties
	// JavaOptions are for the client's JVM.
	JavaOptions []string
	// Args are options. They may hold the paths too, and From and To are then empty.
	Args, From []string
	To         string
}

func (d DistCp) Invocation() (Invocation, error) {
	args := d.Args
	if len(d.From) > 0 || d.To != "" || len(args) == 0 {
		err := cmp.Or(checkOperand("the copy's source", strings.Join(d.From, "")), checkOperand("the copy's target", d.To))
		for _, source := range d.From {
			err = cmp.Or(err, checkOperand("a source of the copy", source))
		}
		if err != nil {
			return Invocation{}, err
		}
		args = slices.Concat(args, d.From, []string{d.To})
	}
	in := Generic{Conf: d.Conf}.invocation(HadoopProgram, []string{"distcp"}, args)
	if in.Detaches = slices.Contains(args, "-async"); len(d.JavaOptions) > 0 {
		in.Env = map[string]string{"HADOOP_CLIENT_OPTS": strings.Join(d.JavaOptions, " ")}
	}
	return in, nil
}
