package fromazkaban

import (
	"maps"
	"regexp"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
	"github.com/tideway-scheduler/tideway/internal/format/properties"
)

var (
	propertyFilePattern = regexp.MustCompile(job.PropFileVariable)
	// encodedMark is a mark after Java's escaping.
	encodedMark = regexp.MustCompile(`\\uFDD0(\d+)\\uFDD1`)
)

// propertyLines returns the marked lines of JOB_PROP_FILE, or none for a job that is not seen to read it.
func (s *script) propertyLines() []string {
	code := s.node.code
	if !code.matches(propertyFilePattern) {
		return nil
	}
	values := maps.Clone(s.plan.Properties)
	maps.DeleteFunc(values, func(key, _ string) bool {
		_, ofSite := s.flow.site.Properties[key]
		return (isBuiltIn(key) || key == proxyUserKey || ofSite || key == "command" || strings.HasPrefix(key, "command.")) && !code.hasName(key)
	})
	// A value that no other property uses can be set by a run or a parent all the same.
	s.opens = func(name string) bool { return !s.flow.fixed[name] }
	for key, value := range values {
		if standIn, ok := s.Variable(key, value, true); ok && code.hasName(key) && convert.IsPlain(value) && !strings.ContainsAny(value, ":=") {
			values[key] = standIn
		}
	}
	encoded := encodedMark.ReplaceAllString(string(properties.Encode(values)), markStart+"${1}"+markEnd)
	return strings.Split(strings.TrimSuffix(encoded, "\n"), "\n")
}

// addPropertyFile has the script write JOB_PROP_FILE before its commands.
func (s *script) addPropertyFile(lines []string) {
	f, n := s.flow, s.node
	at, reads := n.code.find(propertyFilePattern)
	if !reads {
		if n.code.hasUnseen() {
			f.notef(convert.Changed, n.At, "job %s runs a jar, or a script outside the project, and no longer has JOB_PROP_FILE: "+
				"if that reads it, pass the values as arguments or under env", n.Name)
		}
		return
	}
	if at.File == "" {
		at = n.At
	}
	f.notef(convert.Changed, at, "JOB_PROP_FILE is now written by the task. It lacks what only a run or a parent defines, and those keys of Azkaban "+
		"and the site that the code does not name; the values of templates are not escaped. Pass the values as arguments or under env instead")
	words := []convert.Text{convert.Literal(`printf '%s\n'`)}
	for _, line := range lines {
		words = append(words, convert.Word(s.value(line)))
	}
	n.task.Env[job.PropFileVariable] = convert.Expression(`file("")`)
	s.lines = append(s.lines, convert.Concat(convert.Join(words, " \\\n  "), convert.Literal(` > "$`+job.PropFileVariable+`"`)))
}
