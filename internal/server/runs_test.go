package server

import (
	"bufio"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/api"
	"github.com/tideway-scheduler/tideway/internal/client"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

func TestAListTakesItsFiltersAndItsCursorFromTheQuery(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	const plain, owned = "tasks: {a: }", "{owner: Zoë, tasks: {a: }}"
	r.deploy("p", "a.yaml", owned, "b.yaml", plain, "é.yaml", owned)
	reader, cursor := r.user("reader", "", models.RoleRead), ""
	for _, id := range []models.DagID{"p.a", "p.é"} {
		page := get[ops.Page[ops.Dag]](r, reader, "GET dags?search=ZO%C3%8B&project=p&limit=1&cursor="+cursor, "")
		require.Len(t, page.Items, 1)
		assert.Equal(t, id, page.Items[0].ID)
		cursor = page.Next
	}
	assert.Empty(t, cursor)
}

func TestAFollowedLogComesLiveAndEndsWithTheToken(t *testing.T) {
	t.Parallel()
	r := newRig(t, sqliteURL(t), nil)
	r.populate()
	token := must(r.ops.Tokens.Create(r.ctx, ops.NewToken{Name: "follower", User: "ann"}))(r)
	attempt := models.AttemptKey{InstanceKey: models.InstanceKey{RunKey: 1, TaskID: "ask", MapIndex: models.NoIndex}, Number: 1}
	output, input := io.Pipe()
	go func() {
		ref := ops.TaskRef{RunRef: ops.RunRef{DagID: "sales.daily", RunID: "open"}, TaskID: "ask"}
		input.CloseWithError(client.Copy(t.Context(), client.Remote(r.url, token.Token, nil), api.StreamLog, ops.LogStream{LogQuery: ops.LogQuery{TaskRef: ref}, Follow: true}, input))
	}()
	lines := bufio.NewReader(output)
	for i, line := range []string{"one\n", "two\n"} {
		require.NoError(t, r.store.Logs.Append(r.ctx, models.LogChunk{AttemptKey: attempt, Position: int64(4 * i), Content: []byte(line)}))
		assert.Equal(t, line, must(lines.ReadString('\n'))(r))
	}
	must(r.ops.Tokens.Revoke(r.ctx, token.ID))(r)
	r.wait(time.Minute)
	_, err := lines.ReadByte()
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}
