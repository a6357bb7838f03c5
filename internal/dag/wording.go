package dag

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that name is most likely a misspelling of.
func Nearest[T ~string](name T, candidates []T) (T, bool) {
	var best T
	lower := strings.ToLower(string(name))
	length := utf8.RuneCountInString(lower)
	// The distance must be below the name's length, or a short name would be near to every short candidate.
	bestDistance := min(max(2, length/3)+1, length)
	for _, candidate := range candidates {
		if distance := levenshtein.ComputeDistance(lower, strings.ToLower(string(candidate))); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best, best != ""
}

// Suggest returns advice for an unknown name: the nearest candidate, or else the first few candidates.
func Suggest[T ~string](name T, candidates []T) string {
	const shown = 12
	if nearest, ok := Nearest(name, candidates); ok {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	switch {
	case len(candidates) == 0:
		return "there are none"
	case len(candidates) > shown:
		return fmt.Sprintf("use one of %s or %d more", Join(candidates[:shown]), len(candidates)-shown)
	default:
		return "use one of " + Join(candidates)
	}
}

// Join lists names with commas between them.
func Join[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}

// JoinFew lists at most the given number of names, and counts the rest.
func JoinFew[T ~string](names []T, most int) string {
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", Join(names[:most]), len(names)-most)
	}
	return Join(names)
}

// Count returns text such as "1 run" or "2 runs". It forms the plural by adding an s.
func Count(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}

// Shorten cuts text after the given number of characters, and marks the cut.
func Shorten(text string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, text); len(short) < len(text) {
		return short + "..."
	}
	return text
}
