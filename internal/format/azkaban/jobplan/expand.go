package jobplan

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// A few lines of properties can describe terabytes of text, so expansion is bounded.
const (
	maxValueSize     = 1 << 20  // bytes in one resolved value
	maxWork          = 32 << 20 // bytes written for one job, intermediate results included
	maxVariableDepth = 100
)

var variablePattern = regexp.MustCompile(`\$\{[A-Za-z0-9_.]+\}`)

// A resolver replaces the ${variables} and $(expressions) of one job.
type resolver struct {
	written      Properties
	now          time.Time
	placeholders Placeholders // nil unless the job is being converted
	expanded     Properties   // with variables replaced, so that each key is expanded once
	path         []string     // the keys being expanded, outermost first
	work         int          // counts towards maxWork
	evaluated    int          // counts towards maxExpressionTotal
}

func newResolver(written Properties, now time.Time) *resolver {
	return &resolver{written: written, now: now, expanded: Properties{}}
}

// resolveAll resolves every property, used or not, as Azkaban does.
func (r *resolver) resolveAll() (Properties, error) {
	for key := range r.written.withPrefix("") {
		if _, err := r.expand(key); err != nil {
			return nil, err
		}
	}
	// A bad expression also fails every property that includes it through a variable. Prefer the error of the property
	// that the expression is written in.
	var included error
	resolved := make(Properties, len(r.written))
	for key, text := range r.expanded.withPrefix("") {
		value, err := r.evaluateAll(key, r.written[key], text)
		switch {
		case err == nil:
			resolved[key] = value
		case strings.Contains(r.written[key], "$("):
			return nil, err
		case included == nil:
			included = err
		}
	}
	if included != nil {
		return nil, included
	}
	return resolved, nil
}

// resolveText resolves text that is not a property. Errors are reported under the key name.
func (r *resolver) resolveText(name, text string) (string, error) {
	expanded, err := r.expandText(name, text)
	if err != nil {
		return "", err
	}
	return r.evaluateAll(name, text, expanded)
}

func (r *resolver) expand(key string) (string, error) {
	if value, ok := r.expanded[key]; ok {
		return value, nil
	}
	if at := slices.Index(r.path, key); at >= 0 {
		return "", errorf(key, "its variables are circular (%s -> %s); a key cannot use itself, "+
			"not even an inherited value, so give one of them another name", strings.Join(r.path[at:], " -> "), key)
	}
	if len(r.path) >= maxVariableDepth {
		return "", errorf(r.path[0], "its variables nest more than %d deep; shorten the chain", maxVariableDepth)
	}
	r.path = append(r.path, key)
	value, err := r.expandText(key, r.written[key])
	r.path = r.path[:len(r.path)-1]
	if err != nil {
		return "", err
	}
	r.expanded[key] = value
	return value, nil
}

// expandText replaces the variables in written. It makes two passes, since the first may build a name, as in ${a${b}}.
func (r *resolver) expandText(key, written string) (string, error) {
	text, err := r.substitute(key, written, written)
	if err != nil {
		return "", err
	}
	return r.substitute(key, written, text)
}

func (r *resolver) substitute(key, written, text string) (string, error) {
	var out strings.Builder
	for at := variablePattern.FindStringIndex(text); at != nil; at = variablePattern.FindStringIndex(text) {
		value, err := r.variable(key, written, text[at[0]+2:at[1]-1])
		if err != nil {
			return "", err
		}
		if err := r.countBytes(key, out.Len(), at[0]+len(value)); err != nil {
			return "", err
		}
		out.WriteString(text[:at[0]])
		out.WriteString(value)
		text = text[at[1]:]
	}
	if err := r.countBytes(key, out.Len(), len(text)); err != nil {
		return "", err
	}
	out.WriteString(text)
	return out.String(), nil
}

// variable returns the replacement for ${name} in the value of key.
func (r *resolver) variable(key, written, name string) (value string, err error) {
	_, defined := r.written[name]
	if defined {
		if value, err = r.expand(name); err != nil {
			return "", err
		}
	}
	if r.placeholders != nil {
		// An error is ignored here, since it is reported for the property that the expression is written in.
		if evaluated, err := r.evaluateAll(name, r.written[name], value); err == nil {
			if placeholder, ok := r.placeholders.Variable(name, evaluated, defined); ok {
				return placeholder, nil
			}
		}
	}
	if !defined {
		return "", undefinedError(key, written, name)
	}
	return value, nil
}

// countBytes checks the limits on one value and on the whole job, before added bytes join a value of size bytes.
func (r *resolver) countBytes(key string, size, added int) error {
	if size+added > maxValueSize {
		return errorf(key, "it grows past %d MiB; keep large text in a file and pass its name", maxValueSize>>20)
	}
	if r.work += added; r.work > maxWork {
		return errorf(key, "resolving the job's properties takes more than %d MiB of text; "+
			"keep large text in a file and pass its name", maxWork>>20)
	}
	return nil
}

func undefinedError(key, written, name string) error {
	switch {
	case IsSecret(key) || !strings.Contains(written, "${"+name+"}"):
		// The name is left out, since a name that was built from other values would reveal them.
		return errorf(key, "a variable that it uses, or builds as in ${a${b}}, is not defined; "+
			"define it in the project or pass it as a flow parameter")
	case name == strings.ToUpper(name) && !strings.Contains(name, "."):
		return errorf(key, "${%[1]s} is not defined; ${...} reads properties, not the environment: "+
			`define %[1]s, or let a shell read it, as in bash -c "echo $%[1]s"`, name)
	default:
		return errorf(key, "${%[1]s} is not defined; define %[1]s in the project or pass it as a flow parameter", name)
	}
}
