package store_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

func TestSmallBlobsAreMeasuredInBytes(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		require.NoError(t, s.Files.PutBlobs(t.Context(), []models.Blob{
			{Hash: "small", Content: []byte("abc")}, {Hash: "wide", Content: []byte("\x00中")}, {Hash: "unasked", Content: []byte("a")},
		}))
		blobs, err := s.Files.SmallBlobs(t.Context(), []models.Hash{"small", "wide", "absent"}, 3)
		require.NoError(t, err)
		require.Len(t, blobs, 1)
		require.Equal(t, models.Hash("small"), blobs[0].Hash)
		require.Equal(t, "abc", string(blobs[0].Content))
	})
}
