package worker

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestRingKeepsTheLastBytesInBoundedMemory(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := ring{size: rapid.IntRange(1, 16).Draw(t, "size")}
		var all []byte
		for _, p := range rapid.SliceOf(rapid.SliceOfN(rapid.Byte(), 0, 40)).Draw(t, "writes") {
			n, err := r.Write(p)
			require.NoError(t, err)
			require.Len(t, p, n)
			all = append(all, p...)
			require.Equal(t, string(all[max(0, len(all)-r.size):]), string(r.bytes()))
			require.LessOrEqual(t, len(r.data), 2*r.size)
		}
	})
}
