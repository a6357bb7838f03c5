package template

import (
	"html"
	"net/url"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func parseText(source string, language dag.Language) *program {
	holes, fault := findHoles(source)
	if fault != nil {
		return refused(*fault)
	}
	return &program{holes: holes, faults: misplacedIdents(holes), run: func(e *evaluation) (dag.Value, error) {
		var text strings.Builder
		done, inQuery := 0, false
		for _, h := range holes {
			value, err := h.text(e)
			if err != nil {
				return nil, err
			}
			before := source[done:h.start]
			inQuery = inQuery || (language == URL && strings.Contains(before, "?"))
			if inQuery && h.mark != markRaw {
				// Not every server reads + as a space.
				value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
			} else if language == HTML && h.mark != markRaw {
				value = html.EscapeString(value)
			}
			text.WriteString(before)
			text.WriteString(value)
			done = h.end
		}
		text.WriteString(source[done:])
		return text.String(), nil
	}}
}
