package template

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// FuzzTemplates holds that no source or value causes a panic, that faults lie within the source, that results
// repeat, and that a script that could be read still can with its values in place. It runs no script.
func FuzzTemplates(f *testing.F) {
	for _, c := range append(posixCases(), bashCases()...) {
		f.Add(strings.ReplaceAll(c.script, "§", "{{ params.v }}"), "'\"\n$(a)")
	}
	f.Add(typicalScript, "")
	f.Add("echo $(( {{ params.v }} )) {1..{{ params.v }}}", "-1")
	f.Add("SELECT date '{{ ds }}', $a$ $a$ FROM {{ ident(params.v) }} /* c */ WHERE a IN ({{ params.xs }})", "t")
	f.Add("let a = map(params.xs, ({k: #})); a[0]?.k ?? len(keys(params)) > 1 ? ds[1:] : nil", "")
	compilers := []func(string, Names) (dag.Expr, []Fault){
		CompileCondition, CompileText, CompileValue, CompileURL, CompileSQL,
		func(source string, names Names) (dag.Expr, []Fault) { return CompileValue("{{"+source+"}}", names) },
		func(source string, names Names) (dag.Expr, []Fault) { return CompileScript(source, nil, names) },
		func(source string, names Names) (dag.Expr, []Fault) { return CompileData([]dag.Value{source}, names) },
	}
	f.Fuzz(func(t *testing.T, source, value string) {
		scope := testScope()
		scope.Params["v"] = value
		for _, compile := range compilers {
			compiled, faults := compile(source, testNames())
			TaskReferences(compiled)
			for _, fault := range faults {
				require.True(t, 0 <= fault.Offset && fault.Offset <= len(source)+len("{{}}"), fault)
				require.NotContains(t, fault.Message, "\n")
			}
			result, err := Languages().Value(compiled, scope)
			if err != nil {
				require.NotContains(t, err.Error(), "\n")
				continue
			}
			again, err := Languages().Value(compiled, scope)
			require.NoError(t, err)
			require.Equal(t, result, again)
			if compiled.Language == Script && len(faults) == 0 && !strings.Contains(source, "raw") {
				_, err := syntax.NewParser().Parse(strings.NewReader(strings.ToValidUTF8(result.(string), "?")), "")
				require.NoError(t, err, result)
			}
		}
	})
}
