package fromoozie

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/action"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

func (a *actionTranslator) fs() {
	if operations := a.operations(a.body); len(operations) > 0 {
		a.task.Kind, a.task.Body = "fs", operations
	} else {
		a.task.Retry = convert.Retry{}
	}
}

// operations translates the children of <fs> or <prepare>.
func (a *actionTranslator) operations(parent *xmltree.Element) (list convert.List) {
	for _, e := range parent.All("delete", "mkdir", "touchz", "move", "chmod", "chgrp", "setrep") {
		a.at = e.At
		at := func(attribute string) convert.Text {
			uri := a.text(e.Attrs[attribute])
			if a.hasPattern(uri) && e.Name != "mkdir" && e.Name != "touchz" {
				a.cannotConvert("the globs of the step fs match and move differently from the pattern in <%s>: write the operation yourself", e.Name)
			}
			return literalPath(a.dataPath(uri, a.resolver))
		}
		var body convert.Value
		switch e.Name {
		case "delete", "mkdir", "touchz":
			body = at("path")
		case "move":
			body = convert.Fields{}.With("from", at("source")).With("to", at("target"))
		case "chmod":
			body = a.chmod(e, at("path"))
		default:
			a.cannotConvert("the step fs has no <%s>: use a script", e.Name)
			continue
		}
		list = append(list, convert.Fields{}.With(strings.TrimSuffix(e.Name, "z"), body))
	}
	return list
}

func (a *actionTranslator) chmod(e *xmltree.Element, target convert.Text) convert.Fields {
	mode, err := action.ParseMode(a.evaluateNow(e.Attrs["permissions"]))
	if err != nil {
		a.cannotConvert("%v", err)
	}
	body := convert.Fields{}.With("path", target).With("mode", convert.Literal(fmt.Sprintf("%03o", mode)))
	switch {
	case strings.EqualFold(a.evaluateNow(e.Attrs["dir-files"]), "false"):
	case e.Child("recursive") != nil:
		return body.With("recursive", convert.Verbatim("true"))
	default:
		a.notef(convert.Changed, "<chmod> no longer reaches into a folder: add recursive for all below it")
	}
	return body
}

// literalPath keeps a step from reading a path as a glob, or from refusing a $ in the path. It turns each part that has
// special characters into a string expression, whose value a step always takes as plain text.
func literalPath(path convert.Text) (name convert.Text) {
	for _, part := range path {
		if part.Kind == convert.LiteralPart && strings.ContainsAny(part.Source, `*?[]{}\$`) {
			part = convert.Part{Kind: convert.ExpressionPart, Source: strconv.Quote(part.Source)}
		}
		name = append(name, part)
	}
	return name
}
