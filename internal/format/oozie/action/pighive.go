package action

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// ownBeelineOptions are the options that a hive2 action sets from its own elements, and refuses in <argument>.
var ownBeelineOptions = []string{"-u", "-n", "-p", "-d", "-e", "-f", "-a", "--help"}

// script returns the file that holds the <script> or the <query>.
func (a *action) script() (string, error) {
	if query := a.Body.Child("query"); query != nil {
		// Beeline skips a last line that has no line end.
		return a.addGeneratedFile("query.hql", []byte(query.Text+"\n")), nil
	}
	s, err := a.addShipped("script", a.Body.TextOf("script"))
	if strings.HasPrefix(s.name, "-") {
		return "./" + s.name, err
	}
	return s.name, err
}

func (a *action) pig() (tool.Tool, error) {
	script, err := a.script()
	a.extendClasspath("PIG_CLASSPATH")
	settings := a.toolConf()
	// Oozie also passes the jars to Pig's tasks, so scripts do not REGISTER them.
	if jars, _, _ := a.shippedURIs(""); jars != nil {
		const additionalJars = "pig.additional.jars.uris"
		settings[additionalJars] = strings.Join(append(java.SplitList(settings[additionalJars]), jars...), ",")
	}
	return tool.Pig{
		Script: script, PropertyFile: a.addGeneratedFile("pig.properties", java.EncodeProperties(settings)),
		Params: a.Body.Texts("param"), Args: a.Body.Texts("argument"),
	}, err
}

func (a *action) hiveScript() (tool.Hive, error) {
	script, err := a.script()
	a.extendClasspath(hadoopClasspath)
	return tool.Hive{Script: script, Conf: a.toolConf(), Vars: a.Body.Texts("param"), Args: a.Body.Texts("argument")}, err
}

func (a *action) hive() (tool.Tool, error) { return a.hiveScript() }

func (a *action) hive2() (tool.Tool, error) {
	script, err := a.hiveScript()
	if err != nil {
		return nil, err
	}
	for _, arg := range script.Args {
		if slices.Contains(ownBeelineOptions, arg) {
			return nil, withCode(codeMainThrew, "argument", fmt.Errorf("%s is not allowed: use <jdbc-url>, <password>, <script> or <query>", arg))
		}
	}
	maps.DeleteFunc(script.Conf, func(name, _ string) bool { return !strings.HasPrefix(name, "oozie.") })
	return tool.Beeline{
		Hive: script, URL: a.Body.TextOf("jdbc-url"), User: a.Properties.Get(job.UserName), Driver: "org.apache.hive.jdbc.HiveDriver",
		// A file keeps the password out of the process list. Without any password, Beeline would prompt for one.
		PasswordFile: a.addGeneratedFile("password", []byte(cmp.Or(a.Body.TextOf("password"), "DUMMY"))),
	}, nil
}
