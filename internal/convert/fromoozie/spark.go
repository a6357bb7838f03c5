package fromoozie

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
)

func (a *actionTranslator) spark() {
	var code []string
	for _, written := range java.SplitList(a.evaluateChild(a.body, "jar")) {
		code = append(code, a.locate(a.orInLib(written)).from)
	}
	if code == nil {
		a.cannotConvert("<jar> is empty")
		return
	}
	lists := a.shippedLists(code[0])
	for _, file := range code[1:] {
		key := "py_files"
		if path.Ext(file) == ".jar" {
			key = "jars"
		}
		lists[key] = append(lists[key], convert.Literal(file))
	}
	options := a.sparkOptions(lists)
	body := convert.Fields{}.With("app", convert.Literal(code[0])).With("class", a.childText("class")).With("name", a.childText("name")).
		With("master", a.childText("master")).With("deploy_mode", a.childText("mode"))
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		body = body.With(key, lists[key])
	}
	a.setKind("spark", body.With("options", options).With("args", a.args("arg")))
}

// orInLib returns the file's path in lib if the application has the file only there, and otherwise returns written.
func (a *actionTranslator) orInLib(written string) string {
	if inLib := "lib/" + path.Base(written); !path.IsAbs(written) && !strings.Contains(written, ":") && a.inProject(written) == "" && a.inProject(inLib) != "" {
		return inLib
	}
	return written
}

// sparkOptions moves the files that <spark-opts> lists into lists, and returns the other options.
func (a *actionTranslator) sparkOptions(lists map[string]convert.List) (options convert.List) {
	words := a.words(func(text string) ([]string, error) { return action.SplitSparkOptions(text), nil }, "spark-opts")
	for i := 0; i < len(words); i++ {
		name, _ := literal(words[i])
		var listed convert.Text
		if i+1 < len(words) {
			listed = words[i+1]
		}
		if name == "--conf" && listed != nil && listed[0].Kind == convert.LiteralPart {
			var first string
			name, first, _ = strings.Cut(listed[0].Source, "=")
			listed = convert.Concat(convert.Literal(first), listed[1:])
		}
		key := action.SparkLists[name]
		if key == "" || listed == nil {
			options = append(options, words[i])
			continue
		}
		i++
		if written, isLiteral := literal(listed); isLiteral {
			for _, file := range java.SplitList(written) {
				lists[key] = append(lists[key], convert.Literal(a.orInLib(file)))
			}
		} else {
			lists[key] = append(lists[key], listed)
		}
	}
	return options
}
