package coordinator

import (
	"fmt"
	"slices"
)

const (
	// maxSearch bounds how many instances coord:latest looks back, and coord:future ahead.
	maxSearch = 10_000
	// firstBatchExtra is how many extra instances a search checks in its first batch. Most searches need no second batch.
	firstBatchExtra = 24
)

// search finds the instances of coord:latest or coord:future.
type search struct {
	series *datasetSeries
	text   string
	// The search checks at most length instances, starting at first. direction is 1 or -1.
	first, direction, length int
	// The search stops once it has found need existing instances, and returns all of them but the first skip.
	skip, need int
}

func newSearch(s *datasetSeries, spec instanceSpec) search {
	if spec.function == byLatest {
		newest := s.index(s.action.Actual)
		return search{series: s, text: spec.text, first: newest, direction: -1, length: min(newest+1, maxSearch), skip: -spec.to, need: 1 - spec.from}
	}
	if s.current < 0 {
		// The action precedes the dataset, so none of its instances is waited for.
		return search{series: s}
	}
	return search{series: s, text: spec.text, first: s.current, direction: 1, length: min(spec.limit+1, maxSearch), skip: spec.from, need: spec.to + 1}
}

// next returns the next batch of instances to check, given that seen have been checked. Batches grow, so that a long
// search makes few calls to the file system.
func (s search) next(seen int) ([]instance, error) {
	return s.series.instances(s.first+seen*s.direction, s.direction, min(s.need+firstBatchExtra+8*seen, s.length-seen))
}

// run returns the URIs that the search found. If there are too few, it also returns paths that would complete it.
func (s search) run(paths *pathCache) (uris, missing []string, err error) {
	found := 0
	for seen := 0; seen < s.length && found < s.need; {
		batch, err := s.next(seen)
		if err == nil {
			err = paths.fetch(batch)
		}
		if err != nil {
			return nil, nil, err
		}
		for _, one := range batch {
			if !paths.has(one) {
				missing = append(missing, one.done)
			} else if found++; found > s.skip && found <= s.need {
				uris = append(uris, one.uri)
			}
		}
		seen += len(batch)
	}
	switch {
	case found >= s.need:
		return uris, nil, nil
	case len(missing) == 0:
		return uris, []string{fmt.Sprintf("%s of dataset %s", s.text, s.series.name)}, nil
	default:
		return uris, slices.Clip(missing[:min(s.need-found, len(missing))]), nil
	}
}
