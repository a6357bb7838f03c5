package server

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAnArchiveIsSentAndFetchedAsTheBody(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	ann, archive := r.user("ann", "", models.RoleWrite), zipOf("a.yaml", "tasks: {a: }")
	for _, query := range []string{"?dry_run=true", ""} {
		assert.Equal(t, 1, get[ops.Deployment](r, ann, "POST projects/p/versions"+query, archive).Version)
	}
	assert.Equal(t, archive, r.call(ann, "GET projects/p/archive.zip?version=1", "").body)
	r.refused(http.StatusConflict, ann, "POST projects/p/rollback", "")

	for _, line := range []string{"POST projects/p/versions", "POST forecast?project=p"} {
		problem := r.refused(http.StatusUnprocessableEntity, ann, line, zipOf("key.yaml", "tasks:\n  a:\n    rnu: x"))
		require.Len(t, problem.Errors, 1)
		assert.Equal(t, []any{"p/key.yaml", 3}, []any{problem.Errors[0].File, problem.Errors[0].Line})
	}
}
