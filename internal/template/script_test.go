package template

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func awkwardValues() []string {
	var everyByte []byte
	for c := 1; c < 256; c++ {
		everyByte = append(everyByte, byte(c))
	}
	return []string{
		"", "plain", " two  words ", "*", "-n", "~", "&", `\`, `\n\\`, "{{ ds }}", "é日本\xff\xc3", string(everyByte),
		`'; touch marker; '`, `"; touch marker; "`, "$(touch marker) `touch marker` ${HOME} a[$(touch marker)]",
		"a\nEOF\n_TIDEWAY_END\n\ttouch marker\\\n\r\n\n",
	}
}

func renderScript(t *testing.T, source string, value dag.Value) (string, error) {
	t.Helper()
	compiled, faults := CompileScript(strings.ReplaceAll(source, "§", "{{ params.v }}"), nil, testNames())
	fault, failed := firstError(faults)
	require.False(t, failed, fault.Message)
	scope := testScope()
	scope.Params["v"] = value
	return Languages().Text(compiled, scope)
}

// runScript returns what a shell prints for source, in which § is a template that gives value.
func runScript(t *testing.T, shell, source string, value dag.Value) string {
	t.Helper()
	if _, err := exec.LookPath(shell); err != nil {
		t.Skipf("%s is not installed", shell)
	}
	script, err := renderScript(t, source, value)
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "script"), []byte(script), 0o600))
	command := exec.CommandContext(t.Context(), shell, "-eu", "script")
	command.Dir, command.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8")
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	assert.NoFileExists(t, filepath.Join(dir, "marker"))
	return string(output)
}

// scriptCase is a script and what it prints, with § for the value in both.
type scriptCase struct{ script, want string }

func posixCases() []scriptCase {
	return []scriptCase{
		{`printf '<%s>' § a§b §§`, "<§><a§b><§§>"},
		{`printf '<%s>' '§' 'a $x §\' "§" "a '§' \"§"`, `<§><a $x §\><§><a '§' "§>`},
		{`x=§; y=1; printf '<%s>' "$x" $y§ "$y§"`, "<§><1§><1§>"},
		{`printf '<%s>' $§ "$§" \$§ "\$§" '$§' \§ "\§" "\\§" '\§'`, `<$§><$§><$§><$§><$§><§><\§><\§><\§>`},
		{`printf '<%s>' "$(printf '%s.' § "§" '§')"`, "<§.§.§.>"},
		{"x=`printf '%s.' § \"§\" '§'`; printf '<%s>' \"$x\" \"`printf '%s.' § '§'`\"", "<§.§.§.><§.§.>"},
		{"printf '<%s>' \"`printf '%s.' \\\"§\\\"`\"", "<§.>"},
		{`printf '<%s>' ${no:-§} "${no:-§}" "${no:-"§"}" ${no:-'§'} "${no:-'§'}"`, "<§><§><§><§><'§'>"},
		{`x=§end; printf '<%s>' "${x#§}" "${x#'§'}"`, "<end><end>"},
		{"case other in §) echo no;; # {{ a }}\n# {{ b }}\n# {{ c }}\nother) echo other;; esac", "other\n"},
		{"printf '<%s>' \\\n  § \\\n  'é§'", "<§><é§>"},
		{"cat <<EOF\n§\n'§' \"§\" $((1+1)) \\§ $§ $(printf %s. §)\nEOF", "§\n'§' \"§\" 2 \\§ $§ §.\n"},
		{"cat <<'EOF'\n§\n$HOME `id` \\§ $§ \\\\ \\\n_TIDEWAY_END\nEOF", "§\n$HOME `id` \\§ $§ \\\\ \\\n_TIDEWAY_END\n"},
		{"cat <<\"THE END\" | cat # §\n$a §\nTHE END", "$a §\n"},
		{"cat <<'EOF'\nTür §\nEOF", "Tür §\n"},
		{"if true; then # {{ a }}\n  cat <<'EOF' | # {{ b }}\n§\nEOF\n  cat # {{ c }}\nfi # {{ d }}", "§\n"},
		{"for x in § b # {{ a }}\ndo printf '<%s>' \"$x\" && # {{ b }}\n  true; done", "<§><b>"},
		{"cat <<EOF\n${no:-§} ${no:-'§'} `printf %s. §`\nEOF", "§ '§' §.\n"},
		{"cat <<\\EOF\n$a §\nEOF", "$a §\n"},
		{"cat <<-EOF\n\t§\n\t\ta §\n\tEOF", "§\na §\n"},
		{"cat <<-'EOF'\n\t§\n\t\t$a §\n\tEOF", "§\n$a §\n"},
		{"cat <<'A'; cat <<B; cat <<'C'\n$a §\nA\n§\nB\n$c\nC", "$a §\n§\n$c\n"},
		{"x=$(cat <<'EOF'\n$a) §.\nEOF\n); printf '<%s>' \"$x\"", "<$a) §.>"},
		{"# it's {{ nothing }} {{ ' {% if x %} {{\nf() { printf '<%s>' §; } # {{ vars.unset }}\n(f) # }}", "<§>"},
		{`printf '<%s>' {{ raw("'") }}a §{{ raw("'") }} {{ raw("1 2") }}`, "<a §><1><2>"},
		{`export {{ raw("name") }}=§; printf '<%s>' "${{{ raw("name") }}}"`, "<§>"},
		{`printf '<%s>' '{{ "{{" }}.Id}}' {{ params.xs }}`, `<{{.Id}}><[1,"a'b"]>`},
	}
}

func bashCases() []scriptCase {
	return []scriptCase{
		{`printf '<%s>' $'a\t§\tb' $'\§' $'$§' $"§"`, "<a\t§\tb><\\§><$§><§>"},
		{`a=(§ "§" [5]=§); printf '<%s>' "${a[@]}"`, "<§><§><§>"},
		{"a=( # {{ a }}\n § # {{ b }}\n # {{ c }}\n); printf '<%s>' \"${a[@]}\"", "<§>"},
		{"x=§end; cat <<EOF\n${x#§}\nEOF", "end\n"},
		{`cat <<< §; cat <(printf %s §)`, "§\n§"},
		{`x=aXb; printf '<%s>' "${x/X/§}"`, "<a§b>"},
		{`[[ other == § ]] || [[ other =~ ^x§$ ]] || echo differs`, "differs\n"},
		{`g() { local x=§; printf '<%s>' "$x"; }; export -f g; bash -c g`, "<§>"},
	}
}

func TestValuesArriveAsData(t *testing.T) {
	for shell, cases := range map[string][]scriptCase{"dash": posixCases(), "bash": append(posixCases(), bashCases()...)} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			// One script holds all cases, since starting a shell is what takes the time.
			var script strings.Builder
			for _, c := range cases {
				script.WriteString(c.script + "\nprintf '\\0'\n")
			}
			for _, value := range awkwardValues() {
				outputs := strings.Split(runScript(t, shell, script.String(), value), "\x00")
				require.Len(t, outputs, len(cases)+1)
				for i, c := range cases {
					assert.Equal(t, strings.ReplaceAll(c.want, "§", value), outputs[i], c.script)
				}
			}
		})
	}
}

func TestDocumentAtTheEndOfTheScript(t *testing.T) {
	for _, end := range []string{"", "\n"} {
		assert.Equal(t, "$a b\n", runScript(t, "dash", "cat <<'EOF'\n$a §\nEOF"+end, "b"))
	}
}

func TestLineNumbersStay(t *testing.T) {
	assert.Equal(t, "5\n", runScript(t, "bash", ": §\n: <<'EOF'\n§\nEOF\necho $LINENO", "a\nb\n"))
}

func TestArithmeticNeedsANumber(t *testing.T) {
	for _, c := range []scriptCase{
		{"echo $(( § + 1 )) $((§*§))", "3 4"},
		{"a=5; echo $((a-{{ -params.n }})) $((§))", "8 2"},
		{"(( § > 1 )) && echo yes", "yes"},
		{`[[ "§" -eq 2 && 3 -gt § ]] && echo yes`, "yes"},
		{"a=(x y z); a[§]=w; b=([§]=v); echo ${a[§]} ${!b[@]}", "w 2"},
		{"s=abcdef; echo ${s:§:§} ${s:{{ -params.n }}}", "cd def"},
		{"let a=§+1 'b = §'; echo $a $b", "3 2"},
		{"declare -i a=§; echo $a", "2"},
		{"for ((i = 1; i < §; i++)); do echo $i; done", "1"},
		{"echo {1..§} {§..{{ params.n }}}", "1 2 2 3"},
		{"echo yes >&§", "yes"},
		{"echo $(( ${no:-§} ))", "2"},
	} {
		t.Run(c.script, func(t *testing.T) {
			assert.Equal(t, c.want+"\n", runScript(t, "bash", c.script, "02"))
			_, err := renderScript(t, c.script, "a[$(touch marker)]")
			assert.ErrorContains(t, err, "{{ params.v }}: the shell computes with this value, so it must be a whole number")
		})
	}
	assert.Equal(t, "-1 4\n", runScript(t, "dash", "echo $((§ + 1)) $(( $(printf %s {{ 'a  b' }} | wc -c) ))", -2))
}

func TestNULIsRefused(t *testing.T) {
	for _, source := range []string{"echo §", "echo {{ raw(params.v) }}"} {
		_, err := renderScript(t, source, "a\x00b")
		assert.ErrorContains(t, err, "NUL")
	}
}

func TestWarningsWhereDataBecomesCode(t *testing.T) {
	for source, want := range map[string]string{
		`eval "echo §"`:                        "by eval",
		`trap 'rm §' EXIT`:                     "by trap",
		`sudo -u etl /bin/bash -ec "echo §"`:   "by bash",
		`docker exec db sh -c 'echo §'`:        "by sh",
		`ssh -p 22 host ls §`:                  "by ssh",
		"ssh host <<EOF\nls §\nEOF":            "by ssh",
		"ssh host bash -s <<EOF\nls §\nEOF":    "by ssh",
		`python3.12 -c "print('§')"`:           "by python3.12",
		"python3 - a <<'EOF'\nprint(§)\nEOF":   "by python3",
		`psql -h db --command="select '§'"`:    "use a sql task",
		"cat <<EOF | psql db\nselect §\nEOF":   "by psql",
		`mysql db <<< "select §"`:              "by mysql",
		`echo § | sh`:                          "by sh",
		`awk -F , '$1 == "§"' file`:            "by awk",
		`sed -i "s/a/§/" file`:                 "by sed",
		`§ --flag`:                             "name of a program",
		`export "§=1"`:                         "by export",
		`[[ -v § ]]`:                           "[[ -v ]]",
		`x=§; eval "$x"`:                       "$x holds {{ params.v }}, which eval reads as code",
		`n=§; echo $((n + 1))`:                 "put int() around",
		`n="§"; [[ $n -gt 0 ]]`:                "put int() around",
		`bash -c 'echo "$1"' _ §`:              "",
		`bash run.sh -c §`:                     "",
		`ssh -i § user@§ uptime`:               "",
		`ssh host "ls $(printf %q §)"`:         "",
		`ssh host ls /{{ ds }}/{{ int(1.5) }}`: "",
		`eval {{ raw(params.v) }}`:             "",
		"python3 load.py § <<EOF\n§\nEOF":      "",
		"psql -c 'COPY t FROM STDIN' <<< §":    "",
		`psql -d § -f §`:                       "",
		`awk -v x=§ '$1 == x' §`:               "",
		`echo eval § | grep ssh`:               "",
		`§/bin/tool; export "A=§" B=§`:         "",
		`n={{ int(params.v) }}; echo $((n))`:   "",
		`n=§; [ "$n" -gt 0 ]; echo $((${#n}))`: "",
	} {
		t.Run(source, func(t *testing.T) {
			_, faults := CompileScript(strings.ReplaceAll(source, "§", "{{ params.v }}"), nil, testNames())
			if want == "" {
				assert.Empty(t, faults)
				return
			}
			require.Len(t, faults, 1)
			assert.True(t, faults[0].Warning)
			assert.Contains(t, faults[0].Message, want)
		})
	}
}

func TestScriptFaults(t *testing.T) {
	// ^ marks the offset of the fault.
	for marked, want := range map[string]string{
		"echo {{ ds }}\necho ^'open":             "the script cannot be read",
		"echo ok\necho '{{ ^dss }}'":             "unknown name",
		"^{{ ds }}() { :; }":                     "expands nothing",
		"x=`cat <<'EOF'\n^{{ ds }}\nEOF\n`":      "write $( )",
		"# ^{{ ds +\n ds }}":                     "begins in a comment",
		"^{% if a %}\necho":                      "Jinja",
		"^{{ ds }}" + strings.Repeat(" ", 1<<18): "256 KiB",
	} {
		_, faults := CompileScript(strings.Replace(marked, "^", "", 1), nil, testNames())
		require.Len(t, faults, 1, want)
		assert.Contains(t, faults[0].Message, want)
		assert.Equal(t, strings.Index(marked, "^"), faults[0].Offset, want)
		assert.False(t, faults[0].Warning)
	}
}

func TestDeepScriptsAreRefused(t *testing.T) {
	for _, opener := range []string{"((", "$(", "( ", "a|"} {
		_, faults := CompileScript("echo {{ ds }};"+strings.Repeat(opener, 130_000)+"a", nil, Names{})
		require.Len(t, faults, 1)
		assert.Contains(t, faults[0].Message, "nested too deeply")
	}
}

func TestScriptWithoutTemplatesIsLiteral(t *testing.T) {
	for _, source := range []string{"echo 'open", "echo hi # {{ nothing }}", "printf '{%s}' ("} {
		compiled, faults := CompileScript(source, nil, Names{})
		assert.Empty(t, faults)
		assert.Equal(t, dag.Literal(source), compiled)
	}
}

func TestOtherInterpreters(t *testing.T) {
	_, faults := CompileScript("print('{{ ds }}')", []string{"python3"}, Names{})
	require.Len(t, faults, 1)
	assert.Equal(t, 7, faults[0].Offset)
	assert.Contains(t, faults[0].Message, "set it under env")

	compiled, faults := CompileScript(`print({{ raw(params.n) }}, f"{{ "{{" }}")`, []string{"python3"}, testNames())
	require.Empty(t, faults)
	text, err := Languages().Text(compiled, testScope())
	require.NoError(t, err)
	assert.Equal(t, `print(3, f"{{")`, text)

	compiled, faults = CompileScript("echo {{ ds }}", []string{"/usr/bin/env", "bash", "-x"}, Names{})
	assert.Empty(t, faults)
	assert.Equal(t, Script, compiled.Language)
}

const typicalScript = `mkdir -p "/data/{{ ds }}"
rows=$(./extract.sh {{ ds }} {{ params.region }} --after {{ tasks.extract.outputs.rows }})
cat > report.txt <<EOF
{{ dag_id }}: $rows rows since {{ ds_add(ds, -1) }}
EOF
echo "rows=$rows" >> "$TIDEWAY_OUTPUT"
`

func BenchmarkEvaluateScript(b *testing.B) {
	compiled, faults := CompileScript(typicalScript, nil, testNames())
	require.Empty(b, faults)
	languages, scope := Languages(), testScope()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := languages.Text(compiled, scope); err != nil {
			b.Fatal(err)
		}
	}
}
