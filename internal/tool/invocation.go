package tool

import (
	"maps"
	"slices"
	"strings"
)

// Relation says how a program's work relates to YARN, and so whose result counts.
type Relation string

// The relations.
const (
	// Local work has no application of its own on YARN.
	Local Relation = ""
	// Submitted work is done by its applications, whose result counts whatever becomes of the client.
	Submitted Relation = "submitted"
	// Driven work is a program in the client, which uses applications. YARN does not learn whether that program
	// fails, so both must succeed, and the applications are of no use once the client is gone.
	Driven Relation = "driven"
	// Served work is done by a server, which owns the applications. The client's result counts.
	Served Relation = "served"
)

// Followed reports whether the work may start applications that are the task's to follow and to kill.
func (r Relation) Followed() bool { return r == Submitted || r == Driven }

// Tool is a job for one of the programs.
type Tool interface {
	// Invocation fails with what is missing or wrong.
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
	// Tagging says where the tag goes by which YARN can be asked for the applications.
	Tagging Tagging
	// JobConf, if any, is to be written as Hadoop's XML to JobFile in the working directory.
	JobConf Properties
	// Hadoop says whether what `hadoop classpath` prints is to be added to Args[ClasspathAt].
	Hadoop      HadoopClasspath
	ClasspathAt int
	// Passwords occur in Args, and are to be kept out of logs.
	Passwords []string
}

// Tagging is the place of a tag among a program's arguments. The zero value is none.
type Tagging struct {
	// At is the index at which options can be inserted.
	At int
	// Option comes before name=value as an argument of its own. Without one, that is -Dname=value.
	Option string
	// Names are the properties that hold tags.
	Names []string
	// Last is set if what follows At belongs to the job, and sets no property.
	Last bool
}

// Properties are names and values of a tool's configuration.
type Properties map[string]string

// The properties that hold an application's tags.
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

// lastSetting returns the index of the argument that has the last word on a property, or -1.
func lastSetting(args []string, name string) int {
	for i, arg := range slices.Backward(args) {
		afterOption := i > 0 && slices.Contains([]string{"-D", "-c", "--conf", "-hiveconf", "--hiveconf"}, args[i-1])
		if afterOption && strings.HasPrefix(arg, name+"=") || strings.HasPrefix(arg, "-D"+name+"=") || strings.HasPrefix(arg, "--conf="+name+"=") {
			return i
		}
	}
	return -1
}

// Mask stands for a password.
const Mask = "***"

// Shown returns the program and its arguments for people to read.
func (in Invocation) Shown() []string {
	shown := append([]string{string(in.Program)}, in.Args...)
	for _, password := range in.Passwords {
		for i, arg := range shown[1:] {
			if arg == password {
				shown[i+1] = Mask
			} else if password != "" {
				shown[i+1] = strings.NewReplacer("="+password, "="+Mask, ":"+password+"@", ":"+Mask+"@").Replace(arg)
			}
		}
	}
	return shown
}
