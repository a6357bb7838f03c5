package action

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

var sparkOption = regexp.MustCompile(`^--[A-Za-z][\w.-]*(=|\s|$)`)

// SparkLists maps each Spark option or setting that lists files to the name of its list.
var SparkLists = map[string]string{
	"--jars": "jars", "--files": "files", "--archives": "archives", "--py-files": "py_files",
	"spark.jars": "jars", "spark.files": "files", "spark.yarn.dist.archives": "archives", "spark.submit.pyFiles": "py_files",
}

func (a *action) spark() (tool.Tool, error) {
	command := tool.Spark{
		Master: a.Body.TextOf("master"), DeployMode: a.Body.TextOf("mode"), Name: a.Body.TextOf("name"),
		Class: a.Body.TextOf("class"), Args: a.Body.Texts("arg"),
	}
	code := java.SplitList(a.Body.TextOf("jar"))
	if code == nil {
		return nil, withCode(codeMainThrew, "jar", errors.New("it is empty: name the application's jar or Python file"))
	}
	command.App = a.sparkFile(code[0])
	for _, reference := range code[1:] {
		if strings.HasSuffix(reference, ".jar") {
			command.Jars = append(command.Jars, a.sparkFile(reference))
		} else {
			command.PyFiles = append(command.PyFiles, a.sparkFile(reference))
		}
	}
	a.addSparkOptions(&command)
	jars, others, archives := a.shippedURIs(command.App)
	command.Jars, command.Files = append(command.Jars, jars...), append(command.Files, others...)
	command.Archives = append(command.Archives, archives...)
	return command, nil
}

// addSparkOptions moves the options that list files into the command's own lists, since spark-submit keeps only the
// last list of each kind.
func (a *action) addSparkOptions(command *tool.Spark) {
	lists := map[string]*[]string{"jars": &command.Jars, "py_files": &command.PyFiles, "files": &command.Files, "archives": &command.Archives}
	options := SplitSparkOptions(a.Body.TextOf("spark-opts"))
	for len(options) > 1 {
		name, value := options[0], options[1]
		if name == "--conf" {
			name, value, _ = strings.Cut(value, "=")
		}
		list := lists[SparkLists[name]]
		if list == nil {
			command.Options, options = append(command.Options, options[0]), options[1:]
			continue
		}
		for _, reference := range java.SplitList(value) {
			*list = append(*list, a.sparkFile(reference))
		}
		options = options[2:]
	}
	command.Options = append(command.Options, options...)
}

// sparkFile returns the reference to give Spark for a file: a shipped copy, a local file, or else the reference unchanged.
func (a *action) sparkFile(reference string) string {
	written, alias, _ := strings.Cut(reference, "#")
	if !files.HasScheme(written) && !path.IsAbs(written) {
		for _, name := range []string{path.Clean(written), path.Base(written)} {
			if s, shipped := a.findShipped(name); shipped && !s.isArchive() && (name == path.Clean(written) || s.element == library) {
				return a.dir + "/" + name + reference[len(written):]
			}
		}
	}
	resolved, err := a.locate(written)
	if _, isLocal := resolved.Local(); err != nil || !isLocal || strings.Contains(written, "*") {
		return reference
	}
	return shippedFile{name: cmp.Or(alias, resolved.Name()), path: resolved}.uri()
}

// SplitSparkOptions splits <spark-opts> at each --option outside double quotes. As in Oozie, all text up to the next
// option is one value.
func SplitSparkOptions(text string) (args []string) {
	start, quoted := 0, false
	addValue := func(end int) {
		if value := strings.TrimSpace(text[start:end]); value != "" {
			args = append(args, unquote(value))
		}
	}
	for i := range len(text) {
		if text[i] == '"' {
			quoted = !quoted
		}
		if quoted || i < start || i > 0 && !unicode.IsSpace(rune(text[i-1])) {
			continue
		}
		if option := sparkOption.FindString(text[i:]); option != "" {
			addValue(i)
			args, start = append(args, strings.TrimSuffix(strings.TrimSpace(option), "=")), i+len(option)
		}
	}
	addValue(len(text))
	return args
}

// unquote removes double quotes around a whole value, or around the v of k=v.
func unquote(value string) string {
	key, rest := "", value
	if at := strings.IndexAny(value, `="`); at >= 0 && value[at] == '=' {
		key, rest = value[:at+1], value[at+1:]
	}
	if len(rest) > 1 && rest[0] == '"' && rest[len(rest)-1] == '"' {
		return key + rest[1:len(rest)-1]
	}
	return value
}
