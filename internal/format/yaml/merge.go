package yaml

import (
	"slices"
)

// mergeFunc combines an inherited value with a nearer one.
type mergeFunc func(far, near *node) *node

// addUp joins two lists.
func addUp(far, near *node) *node {
	sum := near.derive(listNode)
	for _, item := range slices.Concat(far.list(), near.list()) {
		sum.addItem(item)
	}
	return sum
}

// byKey joins two mappings, taking the nearer value of a key that both have.
func byKey(far, near *node) *node {
	return mergeMappings(far, near, func(_ string, _, near *node) *node { return near })
}

func mergeMappings(far, near *node, both func(name string, far, near *node) *node) *node {
	if far.kind != mappingNode || near.kind != mappingNode || len(far.entries) == 0 {
		return near
	}
	nearer := make(map[string]entry, len(near.entries))
	for _, e := range near.entries {
		nearer[e.key.text] = e
	}
	merged := near.derive(mappingNode)
	for _, e := range far.entries {
		if own, ok := nearer[e.key.text]; ok {
			delete(nearer, e.key.text)
			e = entry{own.key, both(e.key.text, e.value, own.value)}
		}
		merged.addEntry(e)
	}
	for _, e := range near.entries {
		if _, ok := nearer[e.key.text]; ok {
			merged.addEntry(e)
		}
	}
	return merged
}
