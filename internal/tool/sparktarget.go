package tool

import (
	"cmp"
	"slices"
	"strings"
)

const (
	masterProperty     = "spark.master"
	deployModeProperty = "spark.submit.deployMode"
	standaloneScheme   = "spark://"
)

// SparkTarget is where spark-submit sends an application.
type SparkTarget struct {
	// Master and DeployMode are empty where they are not known.
	Master, DeployMode string
	// Options are the arguments that the job passes to spark-submit before the application.
	Options []string
}

func (t SparkTarget) onKubernetes() bool { return strings.HasPrefix(t.Master, "k8s://") }

// mayDeploy reports whether the driver may run on a standalone cluster or on Kubernetes.
func (t SparkTarget) mayDeploy() bool {
	return t.DeployMode != "client" && (t.Master == "" || t.onKubernetes() || strings.HasPrefix(t.Master, standaloneScheme))
}

// PropertiesFile returns the file of settings that the job names, if any, and whether spark-defaults.conf is read.
func (t SparkTarget) PropertiesFile() (path string, readsDefaults bool) {
	path = sparkSetting(t.Options, "--properties-file", "")
	return path, path == "" || slices.Contains(t.Options, "--load-spark-defaults")
}

// WithSparkDefaults fills in the master and the deploy mode if the job names none. Like spark-submit, it takes them
// from Spark's files of settings, and else from the environment.
func (in Invocation) WithSparkDefaults(files Properties, getenv func(string) string) Invocation {
	target := *in.Spark
	target.Master = cmp.Or(target.Master, files[masterProperty], getenv("MASTER"))
	target.DeployMode = cmp.Or(target.DeployMode, files[deployModeProperty], getenv("DEPLOY_MODE"))
	in.Spark, in.Relation = &target, SparkRelation(target.Master, target.DeployMode)
	switch open := target.DeployMode == ""; {
	case open && in.Relation == Deployed:
		in.Relation = Local
	case open && in.Relation == Submitted && target.Master != "yarn-cluster":
		in.Relation = Undecided
	case in.Relation == Deployed:
		in.Env = SparkLogging(getenv)
	}
	return in
}

// SparkLogging returns the variables that make spark-submit log at Spark's default level, whatever the site has set. At
// a quieter level spark-submit would not print the driver's id and state. The driver's own logging is unchanged.
func SparkLogging(getenv func(string) string) map[string]string {
	const (
		variable = "SPARK_SUBMIT_OPTS"
		// Spark has used Log4j 2 since version 3.3.
		options = "-Dlog4j2.configurationFile=org/apache/spark/log4j2-defaults.properties -Dlog4j.configuration=org/apache/spark/log4j-defaults.properties"
	)
	return map[string]string{variable: strings.TrimSpace(getenv(variable) + " " + options)}
}

// accessProperties are the prefixes of the settings that a client needs to be let into a cluster.
var accessProperties = []string{
	"spark.authenticate", "spark.network.crypto.", "spark.ssl.",
	"spark.kubernetes.authenticate.submission.", "spark.kubernetes.context", "spark.kubernetes.trust.certificates",
}

// Access returns the part of the target that is needed to ask for a driver's state, or to kill the driver.
func (t SparkTarget) Access() SparkTarget {
	var options arguments
	path, readsDefaults := t.PropertiesFile()
	if options.option("--properties-file", path); path != "" && readsDefaults {
		options.add("--load-spark-defaults")
	}
	for _, option := range t.Options {
		setting := strings.TrimPrefix(option, "--conf=")
		if slices.ContainsFunc(accessProperties, func(prefix string) bool { return strings.HasPrefix(setting, prefix) }) {
			options.add("--conf", setting)
		}
	}
	return SparkTarget{Master: t.Master, Options: options}
}

// PodRequest returns the arguments of spark-submit for --status or --kill of a driver on Kubernetes.
func (t SparkTarget) PodRequest(option string, id DriverID) []string {
	var args arguments
	args.option("--master", t.Master)
	return slices.Concat(args, t.Options, []string{option, string(id)})
}

// StandaloneKill returns the arguments of spark-submit that kill a driver through the master's main port, and wait
// until it has ended. The option --kill needs the REST port, so the arguments run Spark's own client class directly.
func (t SparkTarget) StandaloneKill(id DriverID) []string {
	return slices.Concat(t.Options, []string{
		"--master", "local", "--deploy-mode", "client", "--conf", waitOnStandalone,
		"--class", "org.apache.spark.deploy.Client", "spark-internal", "kill", t.Master, string(id),
	})
}

// StandaloneMasters returns HOST:PORT of each master of a standalone cluster.
func (t SparkTarget) StandaloneMasters() []string {
	if list, standalone := strings.CutPrefix(t.Master, standaloneScheme); standalone {
		return strings.Split(list, ",")
	}
	return nil
}
