package xmltree

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// maxDepth bounds how deeply elements may be nested.
const maxDepth = 100

// Read parses a file of at most maxSize bytes. After a problem, it returns the part of the tree that was read, or nil.
// Only XML's five predefined entities are expanded. No message quotes the file's text, which may hold a password.
func Read(file string, content io.Reader, maxSize int64) (*Element, *dag.Problem) {
	limited := &io.LimitedReader{R: content, N: maxSize + 1}
	decoder := xml.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = declaredEncoding
	var b builder
	for {
		at := dag.Position{File: file}
		at.Line, _ = decoder.InputPos()
		token, err := decoder.Token()
		switch {
		case limited.N == 0:
			return b.root, &dag.Problem{Position: dag.Position{File: file}, Message: fmt.Sprintf("the file is larger than %s: split it", humanize.IBytes(uint64(maxSize)))}
		case errors.Is(err, io.EOF) && b.root != nil:
			return b.root, nil
		case err != nil:
			at.Line, _ = decoder.InputPos()
			return b.root, &dag.Problem{Position: at, Message: describe(err)}
		}
		if err := b.add(token, at); err != nil {
			return b.root, &dag.Problem{Position: at, Message: err.Error()}
		}
	}
}

func declaredEncoding(label string, input io.Reader) (io.Reader, error) {
	// Read has already decoded UTF-16 by its byte order mark.
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return input, nil
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(input), nil
}

func describe(err error) string {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF):
		return "the file holds no XML element: save it again, or remove it"
	case !isSyntax:
		return "it cannot be read: " + err.Error()
	case strings.Contains(syntax.Msg, "entity"):
		return "an & begins no known entity: write it as &amp;, or write out the text of an entity that a DOCTYPE defines"
	case strings.Contains(syntax.Msg, "UTF-8"):
		return `this is not UTF-8 text: save it so, or name its encoding, as in <?xml version="1.0" encoding="GBK"?>`
	case strings.Contains(syntax.Msg, "element name after <"):
		return "a < begins no element: write it as &lt;"
	case strings.Contains(syntax.Msg, "unquoted"):
		return `an attribute's value has no plain quotes round it: write name="value"`
	default:
		return syntax.Msg + ": correct the XML"
	}
}

// builder assembles tokens into a tree.
type builder struct {
	root *Element
	open []openElement
}

type openElement struct {
	*Element
	text []byte
}

func (b *builder) add(token xml.Token, at dag.Position) error {
	last := len(b.open) - 1
	switch token := token.(type) {
	case xml.StartElement:
		return b.begin(token, at)
	case xml.CharData:
		if last >= 0 {
			b.open[last].text = append(b.open[last].text, token...)
		}
	case xml.EndElement:
		b.open[last].Text, b.open = strings.TrimSpace(string(b.open[last].text)), b.open[:last]
	}
	return nil
}

func (b *builder) begin(start xml.StartElement, at dag.Position) error {
	e := &Element{Space: start.Name.Space, Name: start.Name.Local, At: at}
	for _, attr := range start.Attr {
		switch _, repeated := e.Attrs[attr.Name.Local]; {
		case attr.Name.Space != "" || attr.Name.Local == "xmlns":
		case repeated:
			return fmt.Errorf("<%s> has the attribute %s twice: remove one", e.Name, attr.Name.Local)
		case e.Attrs == nil:
			e.Attrs = map[string]string{attr.Name.Local: attr.Value}
		default:
			e.Attrs[attr.Name.Local] = attr.Value
		}
	}
	switch depth := len(b.open); {
	case depth == maxDepth:
		return fmt.Errorf("elements are nested more than %d deep: look for an end tag that is missing", maxDepth)
	case depth > 0:
		b.open[depth-1].Children = append(b.open[depth-1].Children, e)
	case b.root != nil:
		return fmt.Errorf("<%s> stands after the end of <%s>: move it inside, or to a file of its own", e.Name, b.root.Name)
	default:
		b.root = e
	}
	b.open = append(b.open, openElement{Element: e})
	return nil
}
