package yaml

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

// localFileKeys name files that a step reads on the worker. Each is a path of keys, separated by spaces.
var localFileKeys = []string{
	"spark app", "spark jars", "spark py_files", "spark files", "spark archives",
	"hive script", "hive password_file", "pig script", "pig param_files",
	"sqoop jars", "sqoop files", "sqoop archives",
	"mapreduce jar", "mapreduce jars", "mapreduce files", "mapreduce archives",
	"java jar", "ssh identity", "email attach",
	// These are shorthands for "spark app" and "pig script".
	"spark", "pig",
}

// fileInspector looks for the files of one task.
type fileInspector struct {
	*reader
	// dir is the task's working directory, relative to the DAG file's folder.
	dir string
	// shared is set if an earlier task may have made or changed any file.
	shared bool
}

func (r *reader) inspectFiles(t *taskDraft, keys *node) {
	sticky := r.inspector.dag.Sticky
	f := fileInspector{reader: r, dir: ".", shared: sticky && len(t.Upstream) > 0}
	if cwd := keys.given("cwd"); cwd != nil {
		if !r.isFixed(cwd) || path.IsAbs(cwd.text) || f.need(cwd.text, template.Enters, cwd.at()) == nil {
			return
		}
		f.dir = cwd.text
	}
	for _, n := range valuesAt(keys, localFileKeys...) {
		// In Hadoop and Spark, a # is followed by a new name for the file. They also resolve URLs, globs and lists
		// themselves.
		file, _, _ := strings.Cut(n.text, "#")
		if n.kind == scalarNode && r.isFixed(n) && !strings.ContainsAny(file, ":*?[{,~%$") && file != "spark-internal" {
			f.need(file, template.Reads, n.at())
		}
	}
	for _, n := range valuesAt(keys, "sql file", "wait sql file") {
		f.inspectSQLFile(n)
	}
	f.inspectCommand(keys.given("run"))
	for _, wait := range valuesAt(keys, "wait") {
		f.inspectCommand(wait.given("command"))
	}
	for _, external := range valuesAt(keys, "external") {
		f.inspectCommand(external.given("submit"))
		f.shared = sticky
		f.inspectCommand(external.given("poll"))
		f.inspectCommand(external.given("cancel"))
	}
}

func (f *fileInspector) inspectCommand(command *node) {
	switch shell := f.scope.shell; {
	case command == nil:
	case command.kind == listNode:
		args := make([]string, len(command.items))
		for i, item := range command.items {
			if f.isFixed(item) {
				args[i] = item.text
			}
		}
		for _, file := range template.FilesOfArguments(args) {
			f.need(file.Path, file.Use, command.items[file.Offset].at())
		}
	case len(shell) == 0 || slices.Contains([]string{"bash", "sh"}, path.Base(shell[0])):
		for _, file := range template.FilesOfScript(command.text) {
			f.need(file.Path, file.Use, command.within(file.Offset))
		}
	}
}

// need warns if a file that the task needs will be missing, or unfit for the use. It returns nil for a missing file.
func (f *fileInspector) need(file string, use template.FileUse, at dag.Position) *dag.FoundFile {
	if file == "" || path.IsAbs(file) {
		return nil
	}
	found := f.inspector.find(f.inspector.dag, path.Join(f.dir, file))
	if found == nil {
		return nil
	}
	if fault := whyUnfit(found, use); fault != "" && !f.shared {
		f.inspector.warnings.addf(at, "%s %s", clip(file), fault)
	}
	if found.WhyAbsent != "" {
		return nil
	}
	return found
}

func whyUnfit(file *dag.FoundFile, use template.FileUse) string {
	switch {
	case file.WhyAbsent != "" || use == template.Reads:
		return file.WhyAbsent
	case use == template.Enters && !file.IsDir:
		return "is not a folder: correct the path"
	case use == template.Enters:
		return ""
	case file.IsDir:
		return "is a folder, and cannot be run: correct the path"
	case !file.Executable:
		return "is not executable: run chmod +x on it, or put its interpreter before it"
	}
	const longestLine = 256
	head, _ := file.Read(longestLine) // A file that cannot be read is reported as such.
	if line, _, _ := bytes.Cut(head, []byte("\n")); bytes.HasPrefix(line, []byte("#!")) && bytes.HasSuffix(line, []byte("\r")) {
		return "has Windows line ends (CRLF), so its #! line names no program: save it with LF"
	}
	return ""
}

// inspectSQLFile checks that a task's SQL file exists, and that the templates in the file compile.
func (f *fileInspector) inspectSQLFile(n *node) {
	if !f.isFixed(n) {
		return
	}
	found := f.need(n.text, template.Reads, n.at())
	if found == nil || f.scope.literal {
		return
	}
	if found.IsDir {
		f.inspector.warnings.addf(n.at(), "%s is a folder: name a file of SQL in it", clip(n.text))
		return
	}
	content, err := found.Read(dag.MaxFileSize + 1)
	if err != nil || len(content) > dag.MaxFileSize {
		return
	}
	text, _ := template.SQLFileText(content) // Any bytes decode.
	compiled, faults := template.CompileSQL(text, f.scope.names)
	for _, fault := range faults {
		f.inspector.warnings.addf(n.at(), "%s:%d: %s", clip(n.text), 1+strings.Count(text[:fault.Offset], "\n"), fault.Message)
	}
	for _, lookup := range template.Lookups(compiled) {
		f.inspector.lookups = append(f.inspector.lookups, dag.Lookup{IsSecret: lookup.IsSecret, Name: lookup.Name, At: n.at()})
	}
}
