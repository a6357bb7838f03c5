package fromoozie

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/workflow"
)

const (
	existsCall = "fs:exists/1"
	// lookScript does not use hdfs dfs -test, whose status is the same for a missing path and for a cluster that is down.
	lookScript = `look() { # Sets the output $1 to whether the path $2 exists.
  found=false
  case $2 in
    /* | file://*) if [ -e "${2#file://}" ]; then found=true; fi ;;
    *) if answer=$(hdfs dfs -ls -d "$2" 2>&1); then found=true; else
         case $answer in *"No such file"*) ;; *) echo "$answer" >&2; exit 1 ;; esac
       fi ;;
  esac
  echo "$1=$found" >> "$TIDEWAY_OUTPUT"
}`
)

// looksUp reports whether a decision asks for files, which a switch cannot do by itself.
func looksUp(node *workflow.Node) bool {
	for _, c := range node.Cases {
		if template, err := el.Parse(c.Text); err == nil {
			if slices.ContainsFunc(slices.Collect(template.Calls()), func(call el.Call) bool { return signature(call) == existsCall }) {
				return true
			}
		}
	}
	return false
}

// exists has the task before a decision look for a path, and reads its answer.
func (f *flow) exists(uri convert.Text) value {
	if f.hasPattern(uri) {
		return f.refuse("fs:exists is not carried over for a pattern: look for it in a task before this one, and read that task's outputs")
	}
	key := fmt.Sprintf("exists%d", len(f.lookups)+1)
	f.lookups = append(f.lookups, convert.Command(convert.Literal("look"), convert.Literal(key), f.dataPath(uri, f.system(""))))
	return codef(boolKind, `%s.outputs.%s == "true"`, convert.Member("tasks", f.node.Name+lookupSuffix), key)
}

func (f *flow) lookupScript() convert.Text {
	return convert.Join(append([]convert.Text{convert.Literal(lookScript)}, f.lookups...), "\n")
}

// hasPattern reports whether a path is a glob, as far as that is known before a run.
func (u *unit) hasPattern(uri convert.Text) bool {
	return slices.ContainsFunc(uri, func(part convert.Part) bool {
		usual, _ := u.usual(part)
		return strings.ContainsAny(usual, "*?[{")
	})
}
