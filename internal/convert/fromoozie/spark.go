package fromoozie

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
)

// sparkLists has the key for each option or setting that lists files, as spark-submit keeps only one list of each kind.
var sparkLists = map[string]string{
	"--jars": "jars", "--files": "files", "--archives": "archives", "--py-files": "py_files",
	"spark.jars": "jars", "spark.files": "files", "spark.yarn.dist.archives": "archives", "spark.submit.pyFiles": "py_files",
}

func (j *actionTranslator) spark() {
	var code []string
	for _, written := range action.SplitList(j.fixedIn(j.body, "jar")) {
		code = append(code, j.locate(j.orInLib(written)).from)
	}
	if code == nil {
		j.refuse("<jar> is empty")
		return
	}
	lists := j.shipped(code[0])
	for _, file := range code[1:] {
		key := "py_files"
		if path.Ext(file) == ".jar" {
			key = "jars"
		}
		lists[key] = append(lists[key], convert.Literal(file))
	}
	options := j.sparkOptions(lists)
	body := convert.Fields{}.With("app", convert.Literal(code[0])).With("class", j.one("class")).With("name", j.one("name")).
		With("master", j.one("master")).With("deploy_mode", j.one("mode"))
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		body = body.With(key, lists[key])
	}
	j.is("spark", body.With("options", options).With("args", j.args("arg")))
}

// orInLib returns the path in lib of a file that the application has only there.
func (j *actionTranslator) orInLib(written string) string {
	if inLib := "lib/" + path.Base(written); !path.IsAbs(written) && !strings.Contains(written, ":") && j.inProject(written) == "" && j.inProject(inLib) != "" {
		return inLib
	}
	return written
}

// sparkOptions adds to lists what <spark-opts> has for them, and returns the rest.
func (j *actionTranslator) sparkOptions(lists map[string]convert.List) (options convert.List) {
	words := j.words(func(text string) ([]string, error) { return action.SplitSparkOptions(text), nil }, "spark-opts")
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
		key := sparkLists[name]
		if key == "" || listed == nil {
			options = append(options, words[i])
			continue
		}
		i++
		if written, isLiteral := literal(listed); isLiteral {
			for _, file := range action.SplitList(written) {
				lists[key] = append(lists[key], convert.Literal(j.orInLib(file)))
			}
		} else {
			lists[key] = append(lists[key], listed)
		}
	}
	return options
}
