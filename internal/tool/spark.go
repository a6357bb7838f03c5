package tool

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

type Spark struct {
	// App is a jar or a Python file.
	App, Class, Name string
	// Master may be yarn-cluster or yarn-client, which stand for yarn and that DeployMode.
	Master, DeployMode                       string
	Conf                                     Properties
	Jars, Packages, PyFiles, Files, Archives []string
	// Options are further arguments that come before App, and Args those that come after it.
	Options, Args []string
}

const (
	waitOnYARN       = "spark.yarn.submit.waitAppCompletion"
	waitOnStandalone = "spark.standalone.submit.waitAppCompletion=true"
)

// Invocation makes spark-submit in cluster mode exit once YARN has the application, since a poll can ask YARN later. On
// a standalone cluster spark-submit waits, since the master may report the driver's result only to that client.
func (s Spark) Invocation() (Invocation, error) {
	if err := checkOperand("the Spark application", s.App); err != nil {
		return Invocation{}, err
	}
	if mode, old := strings.CutPrefix(s.Master, "yarn-"); old && (mode == "cluster" || mode == "client") {
		if s.DeployMode != "" && s.DeployMode != mode {
			return Invocation{}, fmt.Errorf("the master %s contradicts the deploy mode %.60q: make the master yarn", s.Master, s.DeployMode)
		}
		s.Master, s.DeployMode = "yarn", mode
	}
	var options arguments
	options.option("--master", s.Master)
	options.option("--deploy-mode", s.DeployMode)
	options.option("--name", s.Name)
	options.option("--class", s.Class)
	options.each("--conf", s.Conf.Pairs())
	options.add(s.Options...)
	options.list("--jars", s.Jars)
	options.list("--packages", s.Packages)
	options.list("--py-files", s.PyFiles)
	options.list("--files", s.Files)
	options.list("--archives", s.Archives)

	target := &SparkTarget{
		Master:     sparkSetting(options, "--master", masterProperty),
		DeployMode: sparkSetting(options, "--deploy-mode", deployModeProperty),
		Options:    slices.Clone(options),
	}
	in := Invocation{Program: SparkSubmitProgram, Spark: target, Relation: SparkRelation(target.Master, target.DeployMode)}
	if in.Detaches = in.Relation == Submitted; in.Detaches && lastSetting(options, waitOnYARN) < 0 {
		options.add("--conf", waitOnYARN+"=false")
	}
	if target.mayDeploy() && !target.onKubernetes() {
		options.add("--conf", waitOnStandalone)
	}
	if in.Relation == Submitted || in.Relation == Driven {
		in.Tagging = Tagging{At: len(options), Option: "--conf", Names: []string{sparkTags}, Last: true}
	}
	in.Args = slices.Concat(options, []string{s.App}, s.Args)
	in.Passwords = passwordsIn(in.Args)
	return in, nil
}

// SparkRelation says where a Spark job's work is done, and so whose result counts. master and deployMode are "" if they are
// not known, or are left to spark-defaults.conf.
func SparkRelation(master, deployMode string) Relation {
	switch {
	case master != "" && SparkTarget{Master: master, DeployMode: deployMode}.mayDeploy():
		return Deployed
	case master != "" && !strings.HasPrefix(master, "yarn"):
		return Local
	case master == "yarn-client" || deployMode == "client":
		return Driven
	default:
		return Submitted
	}
}

// sparkSetting returns the last value of an option, or else that of the property which stands for it.
func sparkSetting(options []string, option, property string) string {
	var direct, configured string
	for i, arg := range options {
		if value, joined := strings.CutPrefix(arg, option+"="); joined {
			direct = value
		} else if i > 0 && options[i-1] == option {
			direct = arg
		}
	}
	if at := lastSetting(options, property); at >= 0 && property != "" {
		_, configured, _ = strings.Cut(options[at], property+"=")
	}
	return cmp.Or(direct, configured)
}
