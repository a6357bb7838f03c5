package java

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type pairs = map[string]string

var propertiesCases = []struct {
	name, content string
	want          pairs
}{
	{"separators", "a=1\nb:2\nc 3\n \td \t= 4\ne\nf==5\ng : :6", pairs{"a": "1", "b": "2", "c": "3", "d": "4", "e": "", "f": "=5", "g": ":6"}},
	{"line ends", "a=1\r\nb=2\rc=3", pairs{"a": "1", "b": "2", "c": "3"}},
	{"BOM", "\uFEFFa=1", pairs{"a": "1"}},
	{"comments", "#a=1\n ! b=2\\\nc=3 # stays", pairs{"c": "3 # stays"}},
	{"GBK comment", "# \xd6\xd0\xce\xc4\x81\\\na=1", pairs{"a": "1"}},
	{"Chinese", "名字=数据", pairs{"名字": "数据"}},
	{"blanks and quotes stay", `env.A= "x y" `, pairs{"env.A": `"x y" `}},
	{"continued", "a=1 \\\r\n   2\\\n #3\nb=4\\\\\nc=5\\\n\nd=6\\", pairs{"a": "1 2#3", "b": `4\`, "c": "5", "d": "6"}},
	{"escapes", `a\ b\=c=\t\n\q\u4e2d\uD83D\uDE00\\u`, pairs{"a b=c": "\t\nq中😀\\u"}},
	{"escape over two lines", "a=\\u4e\\\n 2d", pairs{"a": "中"}},
	{"last wins", "a=1\na=2", pairs{"a": "2"}},
}

func TestReadProperties(t *testing.T) {
	t.Parallel()
	for _, test := range propertiesCases {
		properties, errs := ReadProperties("p", []byte(test.content))
		assert.Empty(t, errs, test.name)
		assert.Equal(t, test.want, properties.Values(), test.name)
	}
}

func TestPropertiesErrorsHaveLines(t *testing.T) {
	t.Parallel()
	properties, errs := ReadProperties("p", []byte("a=1\\\r\xd6\xd0\r\nb=C:\\users\nc=\\u12\n\nd=1"))
	require.Len(t, errs, 3)
	for i, want := range []string{"p:2: this line is not UTF-8", `p:3: \u is not`, `p:4: \u is not`} {
		assert.Contains(t, errs[i].String(), want)
	}
	assert.Equal(t, "p:6", properties["d"].At.String())
}

func FuzzReadProperties(f *testing.F) {
	for _, test := range propertiesCases {
		f.Add([]byte(test.content))
	}
	f.Add([]byte("\\\n\\u\xff\\"))
	f.Fuzz(func(t *testing.T, content []byte) {
		properties, _ := ReadProperties("p", content)
		for key, property := range properties {
			assert.True(t, utf8.ValidString(key) && utf8.ValidString(property.Value))
			assert.Positive(t, property.At.Line)
		}
	})
}

func TestEncodeProperties(t *testing.T) {
	t.Parallel()
	got := EncodeProperties(pairs{"url": "http://h/?a=b#!", "a key": " x y\t\r\n\\", "名": "é😀\x01", "empty": ""})
	assert.Equal(t, `a\ key=\ x y\t\r\n\\
empty=
url=http\://h/?a\=b\#\!
\u540D=\u00E9\uD83D\uDE00\u0001
`, string(got))
}
