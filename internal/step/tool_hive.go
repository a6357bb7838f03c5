package step

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/step/sqlstep"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

var (
	// The lexer is of no use here, since a script may hold a client's own commands, which are not SQL.
	hiveComment    = lazy.Regexp(`--.*`)
	hiveVariable   = lazy.Regexp(`\$\{(?:hivevar:)?(\w+)\}`)
	hiveSourceFile = lazy.Regexp(`(?im)^\s*(source|!run)\s`)
)

// checkHiveVariables refuses statements with a ${name} that nothing defines. Hive would leave it in a string as it is,
// and Spark's server would put nothing in its place.
func checkHiveVariables(in stepio.Input) error {
	query, err := sqlstep.HiveQuery(in["query"])
	if err != nil {
		return err
	}
	script, _ := os.ReadFile(in.Text("script")) // A script that is not on the worker is the client's to read.
	statements := hiveComment().ReplaceAllString(query+string(script), "")
	args := in.Texts("args")
	if slices.Contains(args, "-i") || hiveSourceFile().MatchString(statements) {
		return nil // Another file may define any.
	}
	vars, _ := in.Object("vars") // The invocation has reported a fault in these.
	conf, _ := in.Object("conf")
	elsewhere := strings.Join(append(args, in.Text("url")), " ")
	for _, match := range hiveVariable().FindAllStringSubmatch(statements, -1) {
		name := match[1]
		set := regexp.MustCompile(`(?i:\bset\s+)(\w+:)?` + name + `\s*=`)
		if !vars.Has(name) && !conf.Has(name) && !strings.Contains(elsewhere, name+"=") && !set.MatchString(statements) {
			return fmt.Errorf(`the statements use %s, which nothing defines: add %s to "vars"`, match[0], name)
		}
	}
	return nil
}
