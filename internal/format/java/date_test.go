package java

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDialects(t *testing.T) {
	sunday := time.Date(2021, time.December, 26, 0, 5, 9, 40e6, time.UTC)
	for _, c := range []struct{ pattern, java, joda string }{
		{"y yy yyyy M MMM MMMM d D", "2021 21 2021 12 Dec December 26 360", "2021 21 2021 12 Dec December 26 360"},
		{"H k K hh:mm:ss a E EEEE G z", "0 24 0 12:05:09 AM Sun Sunday AD UTC", "0 24 0 12:05:09 AM Sun Sunday AD UTC"},
		{"d'T'H 'o''clock' ''", "26T0 o'clock '", "26T0 o'clock '"},
		{"YYYY-ww", "2022-01", "2021-51"},
		{"S SSSS", "40 0040", "0 0400"},
		{"Z ZZ", "+0000 +0000", "+0000 +00:00"},
		{"u W F LLL XXX zzzz", "7 5 4 Dec Z Coordinated Universal Time", ""},
		{"e xx C", "", "7 21 20"},
		{"'open", "", "open"},
	} {
		got, err := FormatDate(sunday, c.pattern)
		assert.Equal(t, c.java, got)
		assert.Equal(t, c.java == "", err != nil, c.pattern)
		got, err = FormatJodaDate(sunday, c.pattern)
		assert.Equal(t, c.joda, got)
		assert.Equal(t, c.joda == "", err != nil, c.pattern)
	}
	_, err := FormatDate(sunday, "ddTTHH")
	var unknown *PatternError
	require.ErrorAs(t, err, &unknown)
	assert.Equal(t, "TT", unknown.Letters)
}
