package fromazkaban

import (
	"bytes"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
)

// jobCode is the code that a job appears to run: its commands, and the project's files that they name, directly or not.
// The converter searches it for uses of Azkaban's features, such as JOB_PROP_FILE.
type jobCode []*snippet

// snippet is a command line or a file.
type snippet struct {
	file, text string
	// named are the files whose names appear in text. It is valid once searched is set.
	named    []*snippet
	searched bool
	// found caches where each pattern first matches, which is nil if it does not.
	found map[string][]int
}

// codeIndex finds a project's text files by name.
type codeIndex struct {
	// byName lists each file under its base name, and a Python file also under its module name.
	byName map[string][]*snippet
	// unnamed are the files that no job names. Any job might still run them, through a loop or a computed name.
	unnamed jobCode
}

func newCodeIndex(files convert.Files) *codeIndex {
	x := &codeIndex{byName: map[string][]*snippet{}}
	var all, definitions jobCode
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, base := files[name].Data, path.Base(name)
		isText := len(content) > 0 && len(content) <= dag.MaxProjectFileSize && !bytes.Contains(content, []byte{0})
		if !isText || slices.Contains([]string{".md", ".txt", ".rst"}, path.Ext(name)) {
			continue
		}
		s := &snippet{file: name, text: string(content), found: map[string][]int{}}
		if project.Defines(name) {
			definitions = append(definitions, s)
			continue
		}
		all, x.byName[base] = append(all, s), append(x.byName[base], s)
		if stem, isPython := strings.CutSuffix(base, ".py"); isPython {
			x.byName[stem] = append(x.byName[stem], s)
		}
	}
	_, reached := convert.Reachable(definitions, x.namedIn)
	x.unnamed = slices.DeleteFunc(all, func(s *snippet) bool { return reached[s] })
	return x
}

// of returns the code that a job may run. texts are the job's commands and environment values.
func (x *codeIndex) of(texts []string) jobCode {
	code, _ := convert.Reachable(append(jobCode{{text: strings.Join(texts, " "), found: map[string][]int{}}}, x.unnamed...), x.namedIn)
	return code
}

func (x *codeIndex) namedIn(s *snippet) []*snippet {
	if !s.searched {
		words := map[string]bool{}
		for word := range strings.FieldsFuncSeq(s.text, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
		}) {
			if files := x.byName[word]; len(files) > 0 && !words[word] {
				words[word], s.named = true, append(s.named, files...)
			}
		}
		s.searched = true
	}
	return s.named
}

// find returns the position of the first match of pattern. A match in the job's own commands has no file.
func (c jobCode) find(pattern *regexp.Regexp) (dag.Position, bool) {
	for _, s := range c {
		match, searched := s.found[pattern.String()]
		if !searched {
			match = pattern.FindStringIndex(s.text)
			s.found[pattern.String()] = match
		}
		if match != nil {
			return dag.Position{File: s.file, Line: 1 + strings.Count(s.text[:match[0]], "\n")}, true
		}
	}
	return dag.Position{}, false
}

func (c jobCode) matches(pattern *regexp.Regexp) bool {
	_, found := c.find(pattern)
	return found
}

func (c jobCode) mentions(word string) bool {
	return c.matches(regexp.MustCompile(regexp.QuoteMeta(word)))
}

// hasName reports whether the code holds a property's name as a word, perhaps with its dots escaped.
func (c jobCode) hasName(key string) bool {
	return c.matches(regexp.MustCompile(`\b` + strings.ReplaceAll(regexp.QuoteMeta(key), `\.`, `\\*\.`) + `\b`))
}

// hasKey reports whether the code contains key as a JSON key, as in "key": 1, which suggests that the job outputs it.
func (c jobCode) hasKey(key string) bool {
	return c.matches(regexp.MustCompile(`["']` + regexp.QuoteMeta(key) + `\\*["']\s*:`))
}

var opaquePattern = regexp.MustCompile(`(?:^|[\s'"=])/[^\s'"]*\.(?:sh|py|pl|rb)\b|\.jar\b|(?:^|\s)java\s`)

// hasOpaqueCode reports whether the job runs code that cannot be searched: a jar, or a script outside the project.
func (c jobCode) hasOpaqueCode() bool { return len(c) > 0 && c[:1].matches(opaquePattern) }
