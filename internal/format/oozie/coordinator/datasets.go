package coordinator

import (
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// maxIncludes bounds how many files of datasets a coordinator may include, directly or not.
const maxIncludes = 100

// Includer returns the root element of the datasets file at uri. from is the <include> that names the file.
type Includer func(uri string, from *xmltree.Element) (*xmltree.Element, error)

// declaredDataset is a dataset with its element. An invalid dataset is kept too, so that its events cause no second error.
type declaredDataset struct {
	Dataset
	element *xmltree.Element
	// template is the uri-template with the properties filled in, but not yet ${YEAR} and the other time variables.
	template string
}

// includeReader collects the datasets of included files.
type includeReader struct {
	*reader
	include  Includer
	files    int
	datasets map[string]declaredDataset
}

func (r *reader) datasets(e *xmltree.Element, include Includer) map[string]declaredDataset {
	c := &includeReader{reader: r, include: include, datasets: map[string]declaredDataset{}}
	c.includeAll(e, nil)
	for _, dataset := range e.All("dataset") {
		name, _ := r.text(attribute(dataset, "name"), r.env)
		c.datasets[name] = r.dataset(dataset)
	}
	return c.datasets
}

// includeAll reads the files that e includes. trail holds the URIs that led to e, to detect a cycle.
func (c *includeReader) includeAll(e *xmltree.Element, trail []string) {
	for _, include := range e.All("include") {
		uri, ok := c.text(content(include), c.env)
		switch c.files++; {
		case !ok:
		case slices.Contains(trail, uri):
			c.report.Errorf(include.At, "", "%s includes itself: remove this <include>", uri)
		case c.files == maxIncludes+1:
			c.report.Errorf(include.At, "", "more than %d files of datasets are included: merge some", maxIncludes)
		case c.files <= maxIncludes:
			root, err := c.include(uri, include)
			if c.reportError(content(include), "E1001", err) && c.checkSchema(root, "datasets") {
				c.addAll(root)
				c.includeAll(root, append(trail, uri))
			}
		}
	}
}

func (c *includeReader) addAll(root *xmltree.Element) {
	for _, dataset := range root.All("dataset") {
		name, _ := c.text(attribute(dataset, "name"), c.env)
		if earlier, taken := c.datasets[name]; taken {
			c.report.Errorf(dataset.At, "", "the dataset %q is already included from %s: rename one, or include its file only once", name, earlier.element.At)
			continue
		}
		c.datasets[name] = c.dataset(dataset)
	}
}

func (r *reader) dataset(e *xmltree.Element) declaredDataset {
	d := declaredDataset{element: e, Dataset: Dataset{URITemplate: e.TextOf("uri-template"), DoneFlag: "_SUCCESS"}}
	if flag := e.Child("done-flag"); flag != nil {
		d.DoneFlag = flag.Text
		r.text(content(flag), firstPass(r.env))
	}
	if template := e.Child("uri-template"); template != nil {
		d.template, _ = r.text(content(template), firstPass(r.env))
	}
	f, hasFrequency := r.frequency(e)
	initial, hasInitial := r.time(attribute(e, "initial-instance"), codeValue)
	zone, hasZone := r.zone(attribute(e, "timezone"))
	if hasInitial && initial.Before(time.Unix(0, 0)) {
		r.report.Errorf(e.At, codeInstance, "initial-instance %s is before 1970: move it", formatTime(initial))
	}
	if hasFrequency && hasInitial && hasZone {
		var err error
		d.Zone = zone.String()
		d.Instances, err = f.stride(initial, zone)
		r.reportError(attribute(e, "frequency"), codeValue, err)
	}
	return d
}

// usedDatasets returns the datasets that the events of c use.
func (r *reader) usedDatasets(datasets map[string]declaredDataset, c *Coordinator) map[string]Dataset {
	used := map[string]Dataset{}
	for i, event := range slices.Concat(c.Inputs, c.Outputs) {
		d := datasets[event.Dataset]
		used[event.Dataset] = d.Dataset
		if i < len(c.Inputs) && strings.HasPrefix(d.template, hcatScheme) {
			r.report.Warnf(d.element.Child("uri-template").At, "dataset %q: %v", event.Dataset, errHCat)
		}
	}
	if len(used) == 0 {
		return nil
	}
	return used
}

// timeLayouts maps the variables of a uri-template to Go's layouts.
var timeLayouts = map[string]string{"YEAR": "2006", "MONTH": "01", "DAY": "02", "HOUR": "15", "MINUTE": "04"}

// firstPass returns the Env for the first pass over a uri-template, which fills in the properties and keeps ${YEAR} and
// the other time variables for the second pass.
func firstPass(env *el.Env) *el.Env {
	kept := map[string]el.Value{}
	for name := range timeLayouts {
		kept[name] = "${" + name + "}"
	}
	return env.With(kept)
}

// secondPass returns the Env that fills in the time variables of a uri-template for one instance.
func secondPass(instance time.Time) *el.Env {
	return &el.Env{Variable: func(name string) (el.Value, bool) {
		layout, found := timeLayouts[name]
		return instance.UTC().Format(layout), found
	}}
}
