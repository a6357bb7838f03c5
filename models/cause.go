package models

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Cause says why a run, a task or an attempt has ended, has stopped or is waiting. Code decides by the fields of a
// Cause, and only people read its sentence. A nil Cause means that there is nothing to say.
//
// Rows share causes, so a Cause is never changed once it is made: its methods return copies.
type Cause struct { //nolint:errname // It is a stored value first, and only travels as an error.
	// Kind selects the sentence's template, which is filled in from Dag, Run, Task, Count, Date and Text.
	Kind CauseKind `json:"kind,omitempty"`
	// Dag is the DAG that the cause is about. The whole cause is hidden from a reader who may not see that DAG.
	Dag   DagID       `json:"dag,omitempty"`
	Run   RunID       `json:"run,omitempty"`
	Task  InstanceKey `json:"task,omitzero"`
	Count int         `json:"count,omitempty"`
	Date  time.Time   `json:"date,omitzero"`
	// Text holds wording that Tideway wrote itself. It must contain no private data and no id of another DAG.
	Text string `json:"text,omitempty"`

	// Outside is text that Tideway does not control, such as an error or a person's remark. It may hold private data.
	Outside string `json:"outside,omitempty"`
	// Excerpt is Outside with its private data left out. If it is empty, all of Outside counts as private.
	Excerpt string `json:"excerpt,omitempty"`
	// Mentions lists the DAGs that Outside names. The cause is hidden from a reader who may not see all of them.
	Mentions []DagID `json:"mentions,omitempty"`

	// Inner is the cause of this cause. It follows after a colon.
	Inner *Cause `json:"inner,omitempty"`
	// Next is a further remark. It follows after a semicolon.
	Next *Cause `json:"next,omitempty"`
}

// Causef returns a cause in Tideway's own words. Use [Quote] for outside text, and a [CauseKind] to name a DAG.
func Causef(format string, args ...any) *Cause { return &Cause{Text: fmt.Sprintf(format, args...)} }

// Quote returns a cause for text that Tideway does not control, or nil for "". Quoted parts count as private data.
func Quote(text string) *Cause { return quote(text, text, nil) }

// Quotef is [Quote] with a format. An argument with a Redacted method, such as a [Data], also counts as private.
func Quotef(format string, args ...any) *Cause {
	redacted := make([]any, len(args))
	for i, arg := range args {
		redacted[i] = arg
		if data, ok := arg.(interface{ Redacted() string }); ok {
			redacted[i] = data.Redacted()
		}
	}
	return quote(fmt.Sprintf(format, args...), fmt.Sprintf(format, redacted...), nil)
}

// Suggestion returns the cause for advice that may name the DAGs of any project. See [CauseSuggestion].
func Suggestion(text string) *Cause {
	advice := *Quote(text)
	advice.Kind = CauseSuggestion
	return &advice
}

// Data marks an argument of [Quotef] as private data, such as the body of a response.
type Data string

// Redacted returns the placeholder that is shown in place of the data.
func (Data) Redacted() string { return ellipsis }

// Cause returns a cause that consists of the data alone, or nil if there is no data.
func (d Data) Cause() *Cause { return quote(string(d), "", nil) }

// CauseOf turns an error into a cause. Any causes that the error wraps keep their private data and DAGs hidden.
func CauseOf(err error) *Cause { return QuoteAround(err.Error(), causesIn(err)...) }

func causesIn(err error) (causes []*Cause) {
	switch err := err.(type) { //nolint:errorlint // errors.As would find only the first.
	case *Cause:
		return []*Cause{err}
	case interface{ Unwrap() error }:
		return causesIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, joined := range err.Unwrap() {
			causes = append(causes, causesIn(joined)...)
		}
	}
	return causes
}

// QuoteAround is [Quote] for a text that contains the sentences of the copied causes. Their private data stays private,
// and the result is hidden from every reader who may not see one of them.
func QuoteAround(text string, copied ...*Cause) *Cause {
	excerpt, named := text, []DagID(nil)
	for _, c := range copied {
		switch sentence := c.String(); {
		case sentence == "":
		case sentence == text:
			return c
		case !strings.Contains(text, sentence):
			// The sentence was altered when it was copied, so its private data cannot be located.
			excerpt = ""
		default:
			excerpt = strings.ReplaceAll(excerpt, sentence, c.Redacted())
		}
		named = append(named, c.dags(true)...)
	}
	slices.Sort(named)
	return quote(text, excerpt, slices.Compact(named))
}

// openingQuote matches a quotation mark, but not an apostrophe within a word.
var openingQuote = lazy.Regexp(`"|\B'`)

// quote makes a cause for outside text. excerpt is that text without its known private data, and quote also removes the
// quoted parts from it.
func quote(text, excerpt string, mentions []DagID) *Cause {
	if text == "" {
		return nil
	}
	// Databases do not escape the quotes within a value, so everything from the first quote to the last is dropped.
	if first := openingQuote().FindStringIndex(excerpt); first != nil {
		last := strings.LastIndexAny(excerpt, `"'`)
		// In a text that was cut short, the last quote may not be the closing one.
		if cutShort := strings.HasSuffix(text, ellipsis) && strings.HasSuffix(text, excerpt[last:]); cutShort || last == first[0] {
			excerpt = excerpt[:first[0]] + ellipsis
		} else {
			excerpt = excerpt[:first[0]] + `"` + ellipsis + `"` + excerpt[last+1:]
		}
	}
	return &Cause{Outside: text, Excerpt: excerpt, Mentions: mentions}
}

// Because returns a copy of c with inner as its Inner cause.
func (c Cause) Because(inner *Cause) *Cause {
	c.Inner = inner
	return &c
}

// Abridged returns c, or if its sentence is long a cause that keeps only the beginning and the end. It bounds the size
// of a cause that passes through nested runs or blocks.
func (c *Cause) Abridged() *Cause {
	const keep = 400
	abridge := func(words string) string {
		if len(words) <= 2*keep {
			return words
		}
		return strings.ToValidUTF8(words[:keep]+" "+ellipsis+" "+words[len(words)-keep:], "")
	}
	if len(c.String()) <= 2*keep {
		return c
	}
	return &Cause{Outside: abridge(c.String()), Excerpt: abridge(c.Redacted()), Mentions: c.dags(true)}
}

// And returns c followed by a further remark.
func (c *Cause) And(next *Cause) *Cause {
	if c == nil {
		return next
	}
	joined := *c
	joined.Next = c.Next.And(next)
	return &joined
}

// Equal reports whether both causes say the same.
func (c *Cause) Equal(other *Cause) bool { return reflect.DeepEqual(c, other) }

// Wraps reports whether other is c itself, or one of the causes behind c.
func (c *Cause) Wraps(other *Cause) bool { return c.Equal(other) || c != nil && c.Inner.Wraps(other) }

// Masked returns a copy of c with mask applied to all its texts, in order to hide secrets.
func (c *Cause) Masked(mask func(string) string) *Cause {
	if c == nil {
		return nil
	}
	m := *c
	m.Text, m.Outside, m.Excerpt = mask(c.Text), mask(c.Outside), mask(c.Excerpt)
	m.Inner, m.Next = c.Inner.Masked(mask), c.Next.Masked(mask)
	// The excerpt may hold only half of a secret, which mask does not recognise. Such an excerpt is dropped.
	for piece := range strings.SplitSeq(m.Excerpt, ellipsis) {
		if !strings.Contains(m.Outside, strings.Trim(piece, `"`)) {
			m.Excerpt = ""
		}
	}
	return &m
}

// Value stores a cause as JSON, and a nil one as NULL.
func (c *Cause) Value() (driver.Value, error) {
	if c == nil {
		return nil, nil
	}
	encoded, err := json.Marshal(c)
	return string(encoded), err
}

// Scan reads what [Cause.Value] has stored, or a sentence of the first release.
func (c *Cause) Scan(stored any) error {
	text := fmt.Sprintf("%s", stored)
	if sentence, released := strings.CutPrefix(text, releasedPrefix); released {
		*c = *parseReleased(sentence)
		return nil
	}
	*c = Cause{}
	if json.Unmarshal([]byte(text), c) != nil {
		// An error would fail every query that meets the row.
		*c = Cause{Text: "the stored cause cannot be read"}
	}
	return nil
}
