package xmltree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	const body = "\n<a xmlns='uri:a' xmlns:b='uri:b' b:x='1' name='名'>\n<b:c> 一<!-- no -->\n<![CDATA[<2>]]> &amp; </b:c></a>"
	encode := func(e encoding.Encoding, label string) string {
		text, err := e.NewEncoder().String("<?xml version='1.0' encoding='" + label + "'?>" + body)
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"plain": body, "BOM": "\uFEFF" + body, "CRLF": strings.ReplaceAll(body, "\n", "\r\n"), "GBK in a comment": "<!-- \xd6\xd0 -->" + body,
		"GBK": encode(simplifiedchinese.GBK, "gbk"), "UTF-16": encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
	} {
		root, problem := Read("f", strings.NewReader(text), 1000)
		require.Nil(t, problem, name)
		assert.Equal(t, &Element{
			Space: "uri:a", Name: "a", Attrs: map[string]string{"name": "名"}, At: dag.Position{File: "f", Line: 2},
			Children: []*Element{{Space: "uri:b", Name: "c", Text: "一\n<2> &", At: dag.Position{File: "f", Line: 3}}},
		}, root, name)
	}
}

func TestAProblemHasItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		" ":                              "f:1: the file holds no XML",
		"<a>\n<b></a>":                   "f:2: element <b> closed by </a>",
		"<a>\n${x < 1}</a>":              "f:2: a < begins no element",
		"<a\nb=“c”/>":                    "f:2: an attribute's value has no plain quotes",
		"<a/>\n<b/>":                     "f:2: <b> stands after the end of <a>",
		"<a b='' b=''/>":                 "f:1: <a> has the attribute b twice",
		strings.Repeat("<a>", 101):       "f:1: elements are nested more than 100 deep",
		"<a>" + strings.Repeat("x", 2e3): "f: the file is larger than 1.0 KiB",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "read_test.go">]><a>&e;</a>`: "f:1: an & begins no known entity",
	} {
		_, problem := Read("f", strings.NewReader(text), 1024)
		require.NotNil(t, problem, want)
		assert.Contains(t, problem.String(), want)
	}
}
