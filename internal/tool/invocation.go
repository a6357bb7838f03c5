package tool

import (
	"maps"
	"slices"
	"strings"
)

// Tool describes a job for an external program, such as Spark or Hive.
type Tool interface {
	// Invocation returns the command line, or an error that says what is missing or wrong in the job.
	Invocation() (Invocation, error)
}

// Invocation is one run of a program.
type Invocation struct {
	Program Program
	// Args do not include the program.
	Args []string
	// Env is added to the environment.
	Env      map[string]string
	Relation Relation
	// Detaches is set if the client may end while its application still runs.
	Detaches bool
	// Tagging says where to put the tag by which YARN can later be asked for the attempt's applications.
	Tagging Tagging
	// JobConf, if any, is to be written as Hadoop's XML to JobFile in the working directory.
	JobConf Properties
	// Hadoop says whether what `hadoop classpath` prints is to be added to Args[ClasspathAt].
	Hadoop      HadoopClasspath
	ClasspathAt int
	// Files hold what must not be on the command line. An argument that equals a name in Files is replaced by the path
	// of a private file with that content.
	Files map[string]string
	// Remote is the script that ssh gets on standard input. The caller appends RemoteBootstrap to Args to run it.
	Remote *RemoteScript
	// Spark, for spark-submit, says where the application is sent.
	Spark *SparkTarget
	// Passwords occur in the other fields, and are to be kept out of logs.
	Passwords []string
}

// Tagging is the place of a tag among a program's arguments. With the zero value no tag is added.
type Tagging struct {
	// At is the index at which options can be inserted.
	At int
	// Option is the argument that comes before name=value. If it is empty, the property is written as -Dname=value.
	Option string
	// Names are the properties that hold tags.
	Names []string
	// Last is set if the arguments after At are the job's own, and must not be searched for properties.
	Last bool
}

// These properties hold an application's tags.
const (
	sparkTags     = "spark.yarn.tags"
	mapReduceTags = "mapreduce.job.tags"
	tezTags       = "tez.application.tags"
)

// Tagged returns the invocation with a tag beside any that the job has of its own.
func (in Invocation) Tagged(tag string) Invocation {
	if tag == "" {
		return in
	}
	if in.JobConf != nil {
		in.JobConf = maps.Clone(in.JobConf)
		in.JobConf[mapReduceTags] = strings.TrimPrefix(in.JobConf[mapReduceTags]+","+tag, ",")
	}
	in.Args = slices.Clone(in.Args)
	options := in.Args
	if in.Tagging.Last {
		options = options[:in.Tagging.At]
	}
	var added []string
	for _, name := range in.Tagging.Names {
		switch at := lastSetting(options, name); {
		case at >= 0 && strings.HasSuffix(in.Args[at], "="):
			in.Args[at] += tag
		case at >= 0:
			in.Args[at] += "," + tag
		case in.Tagging.Option == "":
			added = append(added, "-D"+name+"="+tag)
		default:
			added = append(added, in.Tagging.Option, name+"="+tag)
		}
	}
	in.Args = slices.Insert(in.Args, in.Tagging.At, added...)
	return in
}

// lastSetting returns the index of the last argument that sets a property, or -1.
func lastSetting(args []string, name string) int {
	for i, arg := range slices.Backward(args) {
		afterOption := i > 0 && slices.Contains([]string{"-D", "-c", "--conf", "-hiveconf", "--hiveconf"}, args[i-1])
		if afterOption && strings.HasPrefix(arg, name+"=") || strings.HasPrefix(arg, "-D"+name+"=") || strings.HasPrefix(arg, "--conf="+name+"=") {
			return i
		}
	}
	return -1
}

// inFile returns the argument that stands for a file with this content.
func (in *Invocation) inFile(name, content string) string {
	if in.Files == nil {
		in.Files = map[string]string{}
	}
	name = "tideway-" + name
	in.Files[name] = content
	return name
}
