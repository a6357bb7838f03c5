package project

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// Azkaban's default limits.
const (
	maxXms          = 1 << 30
	maxXmx          = 2 << 30
	maxCallbackBody = 4096
)

// checkJob checks the keys that a job sees, its own and those that it inherits.
func (r *reader) checkJob(node *Node, keys *PropertyStack) {
	if node.Type != "" && node.Type != FlowType && r.server.Knows != nil && !r.server.Knows(node.Type) {
		jobType, _ := keys.Lookup("type")
		r.warnings.addf(UnknownType, jobType.At, "nothing runs jobs of type %.250q, so they fail when they start: correct the type, or define it with --azkaban-types", node.Type)
	}
	r.checkMemory(keys, "Xms", cmp.Or(r.server.MaxXms, maxXms))
	r.checkMemory(keys, "Xmx", cmp.Or(r.server.MaxXmx, maxXmx))
	for _, event := range jobplan.Events {
		r.checkCallbacks(keys, "job.notification."+string(event)+".")
	}
	if node.Type == "command" || node.Type == "hadoopShell" {
		r.checkCommands(node, keys)
	}
}

// firstCheck returns true only the first time for each property, so that an inherited property is checked once.
func (r *reader) firstCheck(property Property) bool {
	first := !r.checked[property.At]
	r.checked[property.At] = true
	return first
}

var memoryUnits = map[byte]int{'k': 10, 'm': 20, 'g': 30}

// ParseMemory reads a size as the JVM does, and returns it in bytes.
func ParseMemory(size string) (uint64, error) {
	text, shift := strings.ToLower(strings.TrimSpace(size)), 0
	if text != "" && memoryUnits[text[len(text)-1]] > 0 {
		text, shift = text[:len(text)-1], memoryUnits[text[len(text)-1]]
	}
	amount, err := strconv.ParseUint(text, 10, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, fmt.Errorf("%.60q, which is no size: write a whole number and K, M or G, as in 512M", size)
	}
	return min(amount, math.MaxUint64>>shift) << shift, nil
}

func (r *reader) checkMemory(keys *PropertyStack, key string, most uint64) {
	property, ok := keys.Lookup(key)
	if !ok || !r.firstCheck(property) || strings.TrimSpace(property.Value) == "" || strings.Contains(property.Value, "${") {
		return
	}
	switch amount, err := ParseMemory(property.Value); {
	case err != nil:
		r.errors.addf(MemoryLimit, property.At, "%s is %v", key, err)
	case amount > most:
		r.errors.addf(MemoryLimit, property.At, "%s is %.60s, more than a job may ask for: use at most %dM, or raise job.max.%[1]s in --azkaban-properties", key, property.Value, most>>20)
	}
}

// checkCallbacks checks the callbacks of one event, whose keys start with prefix.
func (r *reader) checkCallbacks(keys *PropertyStack, prefix string) {
	if url, ok := keys.Lookup(prefix + "0.url"); ok {
		r.errors.addf(InvalidCallback, url.At, "callbacks are numbered from 1: write %s1.url", prefix)
	}
	gap := false
	for n := 1; n <= jobplan.MaxCallbacks+1; n++ {
		callback := prefix + strconv.Itoa(n)
		switch url, _ := keys.Lookup(callback + ".url"); {
		case url.Value == "":
			gap = true
		case gap || n > jobplan.MaxCallbacks:
			r.warnings.addf(Ignored, url.At, "%s.url is never called: number at most %d callbacks from 1, without a gap", callback, jobplan.MaxCallbacks)
		default:
			method, _ := keys.Lookup(callback + ".method")
			if !r.countSteps(len(method.Value)/bytesPerValue, method.At) {
				return
			}
			r.checkCallbackMethod(keys, callback, method)
		}
	}
}

func (r *reader) checkCallbackMethod(keys *PropertyStack, callback string, method Property) {
	body, _ := keys.Lookup(callback + ".body")
	switch name := strings.TrimSpace(method.Value); {
	case name == "" || strings.EqualFold(name, "GET"):
	case !strings.EqualFold(name, "POST"):
		r.errors.addf(InvalidCallback, method.At, "%s.method is %.60q: use GET or POST", callback, name)
	case body.Value == "":
		r.errors.addf(InvalidCallback, method.At, "a POST callback needs a body: add %s.body, or use GET", callback)
	case len(body.Value) > maxCallbackBody*utf8.UTFMax || utf8.RuneCountInString(body.Value) > maxCallbackBody:
		r.errors.addf(InvalidCallback, body.At, "%s.body has more than %d characters: shorten it", callback, maxCallbackBody)
	}
}

// setCondition parses text as the node's condition, unless it is blank.
func (r *reader) setCondition(node *Node, text Property) {
	if !r.countSteps(len(text.Value)/bytesPerValue, node.At) || strings.TrimSpace(text.Value) == "" {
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
