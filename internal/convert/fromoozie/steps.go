package fromoozie

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func (j *job) fs() {
	if operations := j.operations(j.body); len(operations) > 0 {
		j.task.Kind, j.task.Body = "fs", operations
	} else {
		j.task.Retry = convert.Retry{}
	}
}

// operations translates the children of <fs> or <prepare>.
func (j *job) operations(parent *xmltree.Element) (list convert.List) {
	for _, e := range parent.All("delete", "mkdir", "touchz", "move", "chmod", "chgrp", "setrep") {
		j.at = e.At
		at := func(attribute string) convert.Text {
			uri := j.text(e.Attrs[attribute])
			if j.hasPattern(uri) && e.Name != "mkdir" && e.Name != "touchz" {
				j.refuse("the step fs expands no pattern, as in <%s>: use a script", e.Name)
			}
			return j.dataPath(uri, j.system)
		}
		var body convert.Value
		switch e.Name {
		case "delete", "mkdir", "touchz":
			body = at("path")
		case "move":
			body = convert.Fields{}.With("from", at("source")).With("to", at("target"))
		case "chmod":
			body = j.chmod(e, at("path"))
		default:
			j.refuse("the step fs has no <%s>: use a script", e.Name)
			continue
		}
		list = append(list, convert.Fields{}.With(strings.TrimSuffix(e.Name, "z"), body))
	}
	return list
}

var (
	octalMode    = regexp.MustCompile(`^[0-7]{3}$`)
	symbolicMode = regexp.MustCompile(`^[-d]([-r][-w][-x]){3}$`)
)

func (j *job) chmod(e *xmltree.Element, target convert.Text) convert.Fields {
	mode := j.fixed(e.Attrs["permissions"])
	if symbolicMode.MatchString(mode) {
		bits, _ := strconv.ParseUint(strings.NewReplacer("-", "0", "r", "1", "w", "1", "x", "1").Replace(mode[1:]), 2, 16) // It matched.
		mode = fmt.Sprintf("%03o", bits)
	}
	if !octalMode.MatchString(mode) {
		j.refuse("the permissions %q are no mode that the step fs takes", mode)
	}
	body := convert.Fields{}.With("path", target).With("mode", convert.Literal(mode))
	switch withFiles := !strings.EqualFold(j.fixed(e.Attrs["dir-files"]), "false"); {
	case withFiles && e.Child("recursive") != nil:
		return body.With("recursive", convert.Verbatim("true"))
	case withFiles || e.Child("recursive") != nil:
		j.notef(convert.Changed, "<chmod> no longer reaches into a folder: add recursive for all below it")
	}
	return body
}

func (j *job) email() {
	content := "body"
	if strings.HasPrefix(strings.ToLower(j.fixedIn(j.body, "content_type")), "text/html") {
		content = "html"
	}
	var attachments convert.List
	if written := j.body.TextOf("attachment"); written != "" {
		for _, uri := range j.words(func(text string) ([]string, error) { return atSpaces(strings.ReplaceAll(text, ",", " ")) }, "attachment") {
			file := j.dataPath(uri, j.system)
			if len(file) > 0 && (file[0].Kind != convert.LiteralPart || files.HasScheme(file[0].Source)) {
				j.refuse("the step email attaches only local files: fetch the attachment first, or map its path with --oozie-paths")
			}
			attachments = append(attachments, file)
		}
	}
	j.task.Kind, j.task.Body = "email", convert.Fields{}.With("to", j.one("to")).With("cc", j.one("cc")).With("bcc", j.one("bcc")).
		With("subject", j.one("subject")).With(content, j.one("body")).With("attach", attachments)
}
