package workflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
)

const (
	noLauncher = "<launcher> and oozie.launcher.* have no effect, since actions run on a worker and not in a YARN container: " +
		"size the worker instead"
	ownTicket = " no effect, since no delegation tokens are fetched: give the worker a Kerberos ticket of its own"
)

// warn adds warnings for the parts of a workflow that Oozie accepts, but that fail or have no effect in Tideway.
func (r *reader) warn() {
	w := warner{report: &r.report, said: map[string]bool{}}
	w.text(r.root.At, r.flow.Name)
	w.tree(r.flow.Global)
	if credentials := r.root.Child("credentials"); credentials.Child("credential") != nil {
		w.report.Warnf(credentials.At, "<credentials> has"+ownTicket)
	}
	for _, n := range r.flow.Nodes {
		if n.Reachable {
			w.node(n)
		}
	}
	w.tree(r.flow.SLA)
	// Unreachable nodes come last, so that many of them cannot crowd other warnings out of the report.
	for _, n := range r.flow.Nodes {
		if !n.Reachable {
			w.report.Warnf(n.At, "%s cannot be reached from <start>, so it never runs: add a transition to it, or remove it", n.describe())
		}
	}
}

type warner struct {
	report *job.Report
	said   map[string]bool
}

// once adds a warning only at the first position where it applies.
func (w warner) once(at dag.Position, message string) {
	if !w.said[message] {
		w.said[message] = true
		w.report.Warnf(at, "%s", message)
	}
}

func (w warner) node(n *Node) {
	if n.Cred != "" {
		w.once(n.At, "the attribute cred has"+ownTicket)
	}
	if n.Type == "email" && n.Body.Child("body") == nil {
		w.report.Warnf(n.Body.At, `the <email> of uri:oozie:workflow:0.1 has no <body>, and Oozie cannot send it: `+
			`add xmlns="uri:oozie:email-action:0.2", and write <body> for <message>`)
	}
	w.tree(n.element)
}

func (w warner) tree(top *xmltree.Element) {
	for e := range top.Walk() {
		switch {
		case e.Name == "launcher", e.Name == "property" && strings.HasPrefix(e.TextOf("name"), "oozie.launcher."):
			w.once(e.At, noLauncher)
		case e.Name == "config-class":
			w.report.Warnf(e.At, "<config-class> is Java code that only Oozie's launcher can call: set its properties in <configuration>")
		}
		for _, name := range slices.Sorted(maps.Keys(e.Attrs)) {
			w.text(e.At, e.Attrs[name])
		}
		w.text(e.At, e.Text)
	}
}

func (w warner) text(at dag.Position, text string) {
	if strings.Contains(text, "hcat://") {
		w.report.Warnf(at, "an hcat:// URI cannot be looked up or deleted, since the Hive metastore is not asked: "+
			"use the partition's folder, or a hive2 action")
	}
	if _, err := el.Parse(text); err != nil {
		w.report.Warnf(at, "a run fails when it evaluates this: %v", err)
	}
	for _, call := range el.Calls(text) {
		if function, found := el.Unavailable[call.Name]; found {
			w.report.Warnf(at, "%s fails when it is evaluated, since %s", call.Name, function.Why)
		}
	}
}
