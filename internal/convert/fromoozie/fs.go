package fromoozie

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func (j *actionTranslator) fs() {
	if operations := j.operations(j.body); len(operations) > 0 {
		j.task.Kind, j.task.Body = "fs", operations
	} else {
		j.task.Retry = convert.Retry{}
	}
}

// operations translates the children of <fs> or <prepare>.
func (j *actionTranslator) operations(parent *xmltree.Element) (list convert.List) {
	for _, e := range parent.All("delete", "mkdir", "touchz", "move", "chmod", "chgrp", "setrep") {
		j.at = e.At
		at := func(attribute string) convert.Text {
			uri := j.text(e.Attrs[attribute])
			if j.hasPattern(uri) && e.Name != "mkdir" && e.Name != "touchz" {
				j.refuse("the globs of the step fs match and move differently from the pattern in <%s>: write the operation yourself", e.Name)
			}
			return asName(j.dataPath(uri, j.system))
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

func (j *actionTranslator) chmod(e *xmltree.Element, target convert.Text) convert.Fields {
	mode, err := action.ParseMode(j.fixed(e.Attrs["permissions"]))
	if err != nil {
		j.refuse("%v", err)
	}
	body := convert.Fields{}.With("path", target).With("mode", convert.Literal(fmt.Sprintf("%03o", mode)))
	switch {
	case strings.EqualFold(j.fixed(e.Attrs["dir-files"]), "false"):
	case e.Child("recursive") != nil:
		return body.With("recursive", convert.Verbatim("true"))
	default:
		j.notef(convert.Changed, "<chmod> no longer reaches into a folder: add recursive for all below it")
	}
	return body
}

// asName keeps a step from reading a path as a glob, or its $ as a mistake. What a template gives is always text.
func asName(path convert.Text) (name convert.Text) {
	for _, part := range path {
		if part.Kind == convert.LiteralPart && strings.ContainsAny(part.Source, `*?[]{}\$`) {
			part = convert.Part{Kind: convert.ExpressionPart, Source: strconv.Quote(part.Source)}
		}
		name = append(name, part)
	}
	return name
}
