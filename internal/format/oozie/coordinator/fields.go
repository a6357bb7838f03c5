package coordinator

import (
	"strconv"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

// Oozie's error codes for coordinators and bundles.
const (
	codeValue      job.ErrorCode = "E1003"
	codeExpression job.ErrorCode = "E1004"
	codeRange      job.ErrorCode = "E1010"
	codeInstance   job.ErrorCode = "E1021"
	codeLogic      job.ErrorCode = "E1028"
	codeKickOff    job.ErrorCode = "E1301"
	codeSameName   job.ErrorCode = "E1304 in E1310"
)

// reader evaluates the parts of a definition that are fixed when it is submitted. A method that cannot read its field
// adds an error to the report and returns false.
type reader struct {
	// report is separate from the caller's, so that Failed is about this definition alone.
	report     job.Report
	properties job.Properties
	env        *el.Env
}

// confFunction returns coord:conf or bundle:conf, which gives null for a property that is not set.
func confFunction(properties job.Properties) el.Function {
	return el.OfText(func(name string) (el.Value, error) {
		if value, found := properties.Lookup(name); found {
			return value, nil
		}
		return nil, nil
	})
}

// field is an attribute or the text of an element.
type field struct {
	of   *xmltree.Element
	name string
	text string
}

func attribute(e *xmltree.Element, name string) field { return field{e, name, e.Attrs[name]} }

func content(e *xmltree.Element) field { return field{e, "<" + e.Name + ">", e.Text} }

// reportError adds err, if it is not nil, to the report as an error in f. It returns true if err is nil.
func (r *reader) reportError(f field, code job.ErrorCode, err error) bool {
	if err != nil {
		r.report.Errorf(f.of.At, code, "%s: %v", f.name, err)
	}
	return err == nil
}

func (r *reader) text(f field, env *el.Env) (string, bool) {
	text, err := el.EvaluateTrimmed(f.text, env)
	return text, r.reportError(f, codeExpression, err)
}

func (r *reader) number(f field, env *el.Env) (int, bool) {
	text, ok := r.text(f, env)
	if !ok {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		r.report.Errorf(f.of.At, codeValue, "%s is %.40q: write a whole number", f.name, text)
	}
	return int(n), err == nil
}

func (r *reader) time(f field, code job.ErrorCode) (time.Time, bool) {
	text, ok := r.text(f, r.env)
	if !ok {
		return time.Time{}, false
	}
	t, err := parseTime(text)
	return t, r.reportError(f, code, err)
}

func (r *reader) zone(f field) (*time.Location, bool) {
	id, ok := r.text(f, r.env)
	if !ok {
		return nil, false
	}
	zone, err := LoadZone(id)
	return zone, r.reportError(f, codeValue, err)
}
