package project

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The limits of an Azkaban server as it is shipped.
const (
	maxXmsGiB       = 1
	maxXmxGiB       = 2
	maxCallbacks    = 3
	maxCallbackBody = 4096
)

// checkJob checks the keys that a job sees, its own and those that it inherits.
func (r *reader) checkJob(node *Node, keys *Stack) {
	if node.Type != "" && node.Type != FlowType && r.known != nil && !r.known(node.Type) {
		jobType, _ := keys.Lookup("type")
		r.warnings.addf(UnknownType, jobType.At, "nothing runs jobs of type %.250q, so they fail when they start: correct the type, or use command", node.Type)
	}
	r.checkMemory(keys, "Xms", maxXmsGiB)
	r.checkMemory(keys, "Xmx", maxXmxGiB)
	for _, status := range []string{"started", "success", "failure", "completed"} {
		r.checkCallbacks(keys, "job.notification."+status+".")
	}
	if node.Type == "command" || node.Type == "hadoopShell" {
		r.checkCommands(node, keys)
	}
}

// unchecked is true the first time that it is asked about a property.
func (r *reader) unchecked(property Property) bool {
	first := !r.checked[property.At]
	r.checked[property.At] = true
	return first
}

var memoryUnits = map[byte]int{'k': 10, 'm': 20, 'g': 30}

func (r *reader) checkMemory(keys *Stack, key string, maxGiB uint64) {
	property, ok := keys.Lookup(key)
	if !ok || !r.unchecked(property) {
		return
	}
	text := strings.ToLower(strings.TrimSpace(property.Value))
	if text == "" || strings.Contains(text, "${") {
		return
	}
	shift, hasUnit := memoryUnits[text[len(text)-1]]
	if hasUnit {
		text = text[:len(text)-1]
	}
	switch amount, err := strconv.ParseUint(text, 10, 64); {
	case errors.Is(err, strconv.ErrSyntax):
		r.errors.addf(MemoryLimit, property.At, "%s is %.60q, which is no size: write a whole number and K, M or G, as in 512M", key, property.Value)
	case amount > maxGiB<<30>>shift:
		r.errors.addf(MemoryLimit, property.At, "%s is %.60s, more than a job may ask for: use at most %dG", key, property.Value, maxGiB)
	}
}

// checkCallbacks checks the callbacks of one status, whose keys start with prefix.
func (r *reader) checkCallbacks(keys *Stack, prefix string) {
	if url, ok := keys.Lookup(prefix + "0.url"); ok {
		r.errors.addf(InvalidCallback, url.At, "callbacks are numbered from 1: write %s1.url", prefix)
	}
	gap := false
	for n := 1; n <= maxCallbacks+1; n++ {
		callback := prefix + strconv.Itoa(n)
		switch url, _ := keys.Lookup(callback + ".url"); {
		case url.Value == "":
			gap = true
		case gap || n > maxCallbacks:
			r.warnings.addf(Ignored, url.At, "%s.url is never called: number at most %d callbacks from 1, without a gap", callback, maxCallbacks)
		default:
			method, _ := keys.Lookup(callback + ".method")
			if !r.spend(len(method.Value)/bytesPerValue, method.At) {
				return
			}
			if fault, at := callbackFault(keys, callback, method); fault != "" {
				r.errors.addf(InvalidCallback, at.At, "%s", fault)
			}
		}
	}
}

func callbackFault(keys *Stack, callback string, method Property) (fault string, in Property) {
	body, _ := keys.Lookup(callback + ".body")
	switch name := strings.TrimSpace(method.Value); {
	case name == "" || strings.EqualFold(name, "GET"):
	case !strings.EqualFold(name, "POST"):
		return fmt.Sprintf("%s.method is %.60q: use GET or POST", callback, name), method
	case body.Value == "":
		return fmt.Sprintf("a POST callback needs a body: add %s.body, or use GET", callback), method
	case len(body.Value) > maxCallbackBody*utf8.UTFMax || utf8.RuneCountInString(body.Value) > maxCallbackBody:
		return fmt.Sprintf("%s.body has more than %d characters: shorten it", callback, maxCallbackBody), body
	}
	return "", Property{}
}

// setCondition gives the node its condition, unless that is blank.
func (r *reader) setCondition(node *Node, text Property) {
	if !r.spend(len(text.Value)/bytesPerValue, node.At) || strings.TrimSpace(text.Value) == "" {
		return
	}
	condition, parsed := r.conditions[text]
	if !parsed {
		var err error
		if condition, err = ParseCondition(text.Value); err != nil {
			r.errors.addf(InvalidCondition, text.At, "%v", err)
		}
		r.conditions[text] = condition
	}
	node.Condition, node.ConditionAt = condition, text.At
}
