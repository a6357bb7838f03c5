package oozie

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/models"
)

// defaultUser is the user.name of a run that has no other.
const defaultUser = "tideway"

// The names of the tables in a compiled definition.
const (
	applicationTable = "application"
	parametersTable  = "parameters"
	defaultsTable    = "defaults"
	submittedTable   = "submitted"
	// workflowsTable has the paths of the project's workflows as its keys.
	workflowsTable = "workflows"
	// The values of these two tables are JSON. A key is a task's id, or "" for the definition as a whole.
	definitionTable = "parts"
	slaTable        = "sla"
)

// application is a workflow, coordinator or bundle with its properties, which are kept apart by where they were set.
type application struct {
	kind    *definitionKind
	project models.ProjectName
	// file is the definition's path within the project. home is the folder that the submitted application path stands for.
	file, home string
	uploaded   bool
	// user is the user.name of runs that no user triggered.
	user                            string
	parameters, defaults, submitted job.Properties
}

func (a *application) dir() string { return path.Dir(a.file) }

// applicationOf collects the properties of the definition d. sources lists the files that were read.
func (p *projectCompiler) applicationOf(d *document) (a *application, sources []string) {
	a = &application{kind: d.kind, project: p.files.Name, file: d.path, home: d.dir(), uploaded: p.files.Upload != nil, user: p.user()}
	target := d
	if s := p.submissionOf(d); s != nil {
		a.submitted, sources, target = s.keys.Values(), []string{s.path}, cmp.Or(s.target, d)
	}
	a.submitted, a.home = job.Merge(a.submitted, p.Given), target.dir()
	if target != d || !p.isSubmitted(d) && p.submissionOf(d) == nil {
		a.moveSubmittedPath()
	}
	return a, append(append(sources, d.path), p.addDefaults(a, d)...)
}

// submittedPathKey is an internal property. It holds the application path from job.properties when that path names
// another definition of the project.
const submittedPathKey = "tideway.submitted.application.path"

// moveSubmittedPath moves the application path from job.properties to submittedPathKey, so that it is not mistaken for
// the path of this definition.
func (a *application) moveSubmittedPath() {
	for _, k := range kinds {
		if uri, found := a.submitted[k.pathKey]; found {
			delete(a.submitted, k.pathKey)
			a.submitted[submittedPathKey] = uri
		}
	}
}

// addDefaults reads config-default.xml and the other files of default properties, and returns their paths.
func (p *projectCompiler) addDefaults(a *application, d *document) (sources []string) {
	a.parameters = job.PropertiesOf(d.root.Child("parameters"))
	static := a.staticProperties()
	from := p.locator(a.dir(), folderOf(static.Get(a.kind.pathKey)))
	found := []*document{p.document(path.Join(d.dir(), a.kind.defaults))}
	if !p.has(d.path) {
		found[0], _ = p.read(location{disk: filepath.Join(d.dir(), a.kind.defaults)}, "", d.root.At) // The file is optional.
	}
	for uri := range strings.FieldsFuncSeq(static.Get("oozie.default.configuration.path"), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		other, err := p.read(from.find(uri, nil), uri, d.root.At)
		if err != nil {
			p.report.Errorf(d.root.At, "E0702", "oozie.default.configuration.path: %v", err)
		}
		found = append(found, other)
	}
	for _, file := range found {
		if file == nil || !p.checkXML(file) {
			continue
		}
		for _, property := range file.root.All("property") {
			if p.checkName(property.TextOf("name"), property.At); property.TextOf("name") == job.UserName {
				p.report.Errorf(property.At, "E0808", "a file of defaults may not set %s: move it to job.properties", job.UserName)
			}
		}
		a.defaults, sources = job.Merge(a.defaults, job.PropertiesOf(file.root)), append(sources, file.path)
	}
	return sources
}

// staticProperties returns the properties of a run that is given no parameters.
func (a *application) staticProperties() job.Properties {
	return a.properties(a.user, a.submitted, nil)
}

func (a *application) properties(user string, submitted, given job.Properties) job.Properties {
	all := job.Merge(job.Properties{job.UserName: user}, a.parameters, a.defaults, submitted, given)
	if all[a.kind.pathKey] == "" {
		all[a.kind.pathKey] = a.derivedPath(all.Get(submittedPathKey))
	}
	delete(all, submittedPathKey)
	return all
}

// derivedPath derives the definition's application path from its place in the project, relative to the submitted path
// if there is one.
func (a *application) derivedPath(submitted string) string {
	base := ownScheme + path.Join("/", string(a.project), a.home)
	if submitted != "" {
		base = folderOf(submitted)
	}
	relative, _ := filepath.Rel(a.home, a.file) // Both paths lie in the project.
	if path.Base(relative) == a.kind.file {
		relative = path.Dir(relative)
	}
	return joinURI(base, relative)
}

// tables returns the application in the form that a compiled DAG stores.
func (a *application) tables() map[string]map[string]string {
	tables := map[string]map[string]string{
		applicationTable: {"kind": a.kind.root, "project": string(a.project), "file": a.file, "home": a.home, "user": a.user, "uploaded": fmt.Sprint(a.uploaded)},
		parametersTable:  a.parameters, defaultsTable: a.defaults, submittedTable: a.submitted,
	}
	maps.DeleteFunc(tables, func(_ string, table map[string]string) bool { return len(table) == 0 })
	tables[definitionTable], tables[slaTable] = map[string]string{}, map[string]string{}
	return tables
}

// loadApplication rebuilds the application that the method tables stored in a compiled DAG.
func loadApplication(d *dag.DAG) *application {
	table := d.Tables[applicationTable]
	return &application{
		kind:    kinds[slices.IndexFunc(kinds, func(k *definitionKind) bool { return k.root == table["kind"] })],
		project: models.ProjectName(table["project"]), file: table["file"], home: table["home"], user: table["user"], uploaded: table["uploaded"] == "true",
		parameters: d.Tables[parametersTable], defaults: d.Tables[defaultsTable], submitted: d.Tables[submittedTable],
	}
}

// propertiesOf returns the properties of the scope's run. A run that another run started does not get those of job.properties.
func (a *application) propertiesOf(scope *dag.Scope) job.Properties {
	given, submitted := job.Properties{}, a.submitted
	for name, value := range scope.Params {
		given[name], _ = dag.FormatValue(value) // A value decoded from JSON always formats.
	}
	if scope.Run.Kind == models.SubRun {
		submitted = nil
	}
	return a.properties(cmp.Or(string(scope.Run.TriggeredBy), a.user), submitted, given)
}

// storeJSON stores a part of the definition in a table of the DAG, for use at run time.
func storeJSON(d *dag.DAG, table string, id models.TaskID, stored any) {
	text, _ := dag.EncodeValue(stored) // Plain data always encodes.
	d.Tables[table][string(id)] = string(text)
}

func loadJSON[T any](d *dag.DAG, table string, id models.TaskID) (stored T, err error) {
	if err := json.Unmarshal([]byte(d.Tables[table][string(id)]), &stored); err != nil {
		return stored, fmt.Errorf("read the compiled definition: %w", err)
	}
	return stored, nil
}

// listWorkflows stores the paths of the project's workflows in d. A run needs them to find the workflow that an
// <app-path> names.
func (p *projectCompiler) listWorkflows(d *dag.DAG) {
	d.Tables[workflowsTable] = map[string]string{}
	for _, definition := range p.definitions {
		if definition.kind == workflowKind {
			d.Tables[workflowsTable][definition.path] = ""
		}
	}
}
