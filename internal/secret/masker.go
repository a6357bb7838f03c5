package secret

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
)

const (
	// Mask stands in for a secret.
	Mask = "***"
	// Shortest is the fewest bytes that are masked. Anything shorter would garble ordinary text.
	Shortest = 4
	// shortestInMessage is how many of a secret's first bytes are masked in a message even if the rest is cut off.
	shortestInMessage = 16
	// shortestInLog is that length for a log. It is greater, since a log is more likely to match a prefix by chance.
	shortestInLog = 32
)

// Masker replaces the secrets that it was told of. The zero value knows none. It is safe for concurrent use.
type Masker struct {
	mu sync.Mutex
	// secrets holds the encodings of each secret.
	secrets map[string][]string
	// encodings lists the encodings of all secrets. It is replaced and never changed, since readers use it without the lock.
	encodings []string
}

// Add masks values from now on, along with their common quoted and encoded forms and any credentials within them.
func (m *Masker) Add(values ...string) { m.add(values, encodingsOf) }

// AddVerbatim masks texts from now on, but not their encoded forms or the credentials within them.
func (m *Masker) AddVerbatim(texts ...string) {
	m.add(texts, func(text string) []string { return []string{text} })
}

func (m *Masker) add(values []string, encodingsOf func(string) []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		// Skip a value that is known, unless it has only one encoding: it was then added verbatim, and may need more.
		if len(value) < Shortest || len(m.secrets[value]) > 1 {
			continue
		}
		if m.secrets == nil {
			m.secrets = map[string][]string{}
		}
		m.secrets[value] = encodingsOf(value)
		m.encodings = distinct(slices.Concat(m.encodings, m.secrets[value]))
	}
}

// Clone returns a Masker that knows the same secrets. Secrets that are added later are not shared.
func (m *Masker) Clone() *Masker {
	m.mu.Lock()
	defer m.mu.Unlock()
	return &Masker{secrets: maps.Clone(m.secrets), encodings: m.encodings}
}

func (m *Masker) known() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.encodings
}

// secretsIn returns the secrets of which text holds any encoding, sorted.
func (m *Masker) secretsIn(text string) (found []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for secret, encodings := range m.secrets {
		if slices.ContainsFunc(encodings, func(encoding string) bool { return strings.Contains(text, encoding) }) {
			found = append(found, secret)
		}
	}
	slices.Sort(found)
	return found
}

// span is a part of a text to mask.
type span struct{ start, end int }

// find returns where the encodings occur in text, sorted by start. A prefix that is enough bytes long also matches.
func find(text string, encodings []string, enough int) []span {
	var spans []span
	for _, encoding := range encodings {
		head := encoding[:min(len(encoding), enough)]
		for from := 0; ; from++ {
			at := strings.Index(text[from:], head)
			if at < 0 {
				break
			}
			from += at
			end := from + len(head)
			for end < len(text) && end-from < len(encoding) && text[end] == encoding[end-from] {
				end++
			}
			spans = append(spans, span{from, end})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// appendMasked appends text[done:limit] to out, with one Mask for each run of overlapping spans that starts before
// limit. It also returns the position in text that it has reached, which is past limit if a span crosses limit.
func appendMasked(out []byte, text string, spans []span, done, limit int) ([]byte, int) {
	for _, s := range spans {
		if s.start >= limit {
			break
		}
		if s.start >= done {
			out = append(append(out, text[done:s.start]...), Mask...)
		}
		done = max(done, s.end)
	}
	if done < limit {
		return append(out, text[done:limit]...), limit
	}
	return out, done
}

func (m *Masker) replace(text string, enough int) string {
	spans := find(text, m.known(), enough)
	if len(spans) == 0 {
		return text
	}
	masked, _ := appendMasked(nil, text, spans, 0, len(text))
	return string(masked)
}

// Text returns text with its secrets masked.
func (m *Masker) Text(text string) string { return m.replace(text, math.MaxInt) }

// Message is Text for an error message, which may quote only the beginning of a value, or a URL with its password.
func (m *Masker) Message(text string) string {
	return HidePasswords(m.replace(text, shortestInMessage))
}
