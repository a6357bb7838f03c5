package runner

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFailedSubstitutionInAnOutputFailsTheScript(t *testing.T) {
	const fails = "fails"
	for script, want := range map[string]string{
		`echo "rows=$(false)" | tee -a "$TIDEWAY_OUTPUT"`:                            fails,
		`echo "rows=$(false)" >> "$TIDEWAY_OUTPUT"`:                                  fails,
		`true && printf 'a=%s\n' "$(false | cat)" > $TIDEWAY_OUTPUT`:                 fails,
		"{\n echo a=1\n echo b=$(( $(echo 1; exit 3) + 1 ))\n} >> $TIDEWAY_OUTPUT":   fails,
		`echo "a=$(echo "x  y") b=$(echo $(echo z))" >> "$TIDEWAY_OUTPUT" # $(none)`: "a=x  y b=z\n",
		"for i in 1 2; do echo k$i=$(echo $i); done > $TIDEWAY_OUTPUT":               "k1=1\nk2=2\n",
		"echo \"a=$(cat <<END\nx\nEND\n)\" > $TIDEWAY_OUTPUT":                        "a=x\n",
		`echo "n=$(grep -c x /dev/null)" >> "$TIDEWAY_OUTPUT"`:                       "n=0\n",
		`echo "n=$(ls /no/*.csv 2>/dev/null | wc -l)" >> "$TIDEWAY_OUTPUT"`:          "n=0\n",
		`echo "n=$(false >/dev/null)" >> "$TIDEWAY_OUTPUT"`:                          fails,
		`echo "n=$(seq 100000 | head -1)" >> "$TIDEWAY_OUTPUT"`:                      "n=1\n",
		`echo "n=$(false || true)${1+$(false)}" > $TIDEWAY_OUTPUT`:                   "n=\n",
		`echo "$(false)"; >> $TIDEWAY_OUTPUT echo "a=$(echo 1)"`:                     "a=1\n",
		`false || echo "status=$? $(true)" > $TIDEWAY_OUTPUT`:                        "status=1 \n",
	} {
		outputs := filepath.Join(t.TempDir(), "outputs")
		shell := exec.Command("bash", "-eo", "pipefail", "-c", assignSubstitutionsFirst(script))
		shell.Env = append(os.Environ(), "TIDEWAY_OUTPUT="+outputs)
		got := []byte(fails)
		if shell.Run() == nil {
			got, _ = os.ReadFile(outputs)
		}
		assert.Equal(t, want, string(got), script)
	}
}
