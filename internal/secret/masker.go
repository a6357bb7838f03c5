package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	// Mask stands in for a secret.
	Mask = "***"
	// Shortest is the fewest bytes that are masked. Anything shorter would garble ordinary text.
	Shortest = 4
	// shortestExcerpt is how much of a secret's beginning tells that a message has quoted it and cut it short.
	shortestExcerpt = 16
)

// Masker replaces the secrets that it was told of. The zero value knows none. It is safe for concurrent use.
type Masker struct {
	mu    sync.Mutex
	forms []string
}

// Add has values masked from now on, also as programs commonly quote or encode them.
func (m *Masker) Add(values ...string) {
	for _, value := range values {
		m.AddVerbatim(formsOf(value)...)
	}
}

// AddVerbatim has texts masked only where they stand whole, and as they are.
func (m *Masker) AddVerbatim(texts ...string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// Readers keep the old slice.
	forms := slices.Concat(m.forms, texts)
	slices.Sort(forms)
	m.forms = slices.DeleteFunc(slices.Compact(forms), func(form string) bool { return len(form) < Shortest })
}

// Clone returns a Masker that knows the same, and learns on its own.
func (m *Masker) Clone() *Masker { return &Masker{forms: m.known()} }

func (m *Masker) known() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.forms
}

func formsOf(value string) []string {
	if len(value) < Shortest {
		return nil
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	// A string always encodes.
	escapedJSON, _ := json.Marshal(value)
	plainJSON, _ := dag.EncodeValue(value)
	forms := []string{
		value, inner(string(escapedJSON)), inner(string(plainJSON)), inner(strconv.Quote(value)),
		url.QueryEscape(value), url.PathEscape(value), strings.ReplaceAll(value, "'", `'\''`),
		base64.RawStdEncoding.EncodeToString([]byte(value)),
		// What follows the value, such as the line break of echo, changes the last group.
		base64.RawStdEncoding.EncodeToString([]byte(value[:len(value)/3*3])),
	}
	for line := range strings.Lines(value) {
		forms = append(forms, strings.TrimSpace(line))
	}
	if address, err := url.Parse(value); err == nil {
		if password, has := address.User.Password(); has {
			forms = append(forms, password, url.QueryEscape(password))
		}
	}
	return forms
}

// span is a part of a text to mask.
type span struct{ start, end int }

// find returns where the forms occur in text, by start. A form longer than enough counts from that many bytes on.
func find(text string, forms []string, enough int) []span {
	var spans []span
	for _, form := range forms {
		head := form[:min(len(form), enough)]
		for from := 0; ; from++ {
			at := strings.Index(text[from:], head)
			if at < 0 {
				break
			}
			from += at
			end := from + len(head)
			for end < len(text) && end-from < len(form) && text[end] == form[end-from] {
				end++
			}
			spans = append(spans, span{from, end})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	return spans
}

// cover appends text[done:limit] to out, with one Mask for each run of overlapping spans that starts before limit.
// It also returns how far it has come, which a span may take past limit.
func cover(out []byte, text string, spans []span, done, limit int) ([]byte, int) {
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

const whole = 1 << 30

func (m *Masker) replace(text string, enough int) string {
	spans := find(text, m.known(), enough)
	if len(spans) == 0 {
		return text
	}
	masked, _ := cover(nil, text, spans, 0, len(text))
	return string(masked)
}

// Text returns text with its secrets masked.
func (m *Masker) Text(text string) string { return m.replace(text, whole) }

// Message is Text for an error message, which may quote only the beginning of a value.
func (m *Masker) Message(text string) string { return m.replace(text, shortestExcerpt) }

// JSON returns a document with the secrets in its keys, strings and numbers masked.
func (m *Masker) JSON(document models.JSON) (models.JSON, error) {
	if len(m.known()) == 0 || document == "" {
		return document, nil
	}
	value, err := dag.DecodeValue(document)
	if err != nil {
		return "", err
	}
	return dag.EncodeValue(m.value(value))
}

func (m *Masker) value(value dag.Value) dag.Value {
	switch v := value.(type) {
	case nil, bool:
	case []dag.Value:
		for i := range v {
			v[i] = m.value(v[i])
		}
	case dag.Values:
		masked := make(dag.Values, len(v))
		for key := range v {
			masked[m.Text(key)] = m.value(v[key])
		}
		return masked
	default:
		if text, err := dag.FormatValue(v); err == nil && m.Text(text) != text {
			return m.Text(text)
		}
	}
	return value
}
