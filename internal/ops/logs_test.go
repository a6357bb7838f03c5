package ops_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// withLog returns a running task whose log is "one two three", then 1 KiB that was dropped, and then "Four five".
func withLog(t *testing.T) (*env, ops.TaskRef, claim.Result) {
	t.Helper()
	e := withSales(t)
	e.AddWorker(1)
	task := taskOf(e.Start("hr.a", "r"), "a")
	result := e.Claim("a")
	for position, content := range map[int64]string{0: "one\ntw", 6: "o\nthree\n", 1038: "\x1b[31mFo\x1b[0mur\nfive"} {
		require.NoError(t, e.Store.Logs.Append(e.Ctx, models.LogChunk{AttemptKey: result.Attempt, Position: position, Content: []byte(content)}))
	}
	return e, task, result
}

const (
	gap      = "\ntideway: 1.0 KiB of output were left out here\n"
	afterGap = "\x1b[31mFo\x1b[0mur\nfive"
)

func TestPartsOfALog(t *testing.T) {
	e, task, _ := withLog(t)
	for name, c := range map[string]struct {
		request ops.LogStream
		want    string
	}{
		"whole":                  {ops.LogStream{}, "one\ntwo\nthree\n" + gap + afterGap},
		"from a page on":         {ops.LogStream{LogQuery: ops.LogQuery{From: 1038}}, afterGap},
		"last line":              {ops.LogStream{LogQuery: ops.LogQuery{Tail: 1}}, "five"},
		"lines across chunks":    {ops.LogStream{LogQuery: ops.LogQuery{Tail: 2, Before: 14}}, "two\nthree\n"},
		"lines before a gap":     {ops.LogStream{LogQuery: ops.LogQuery{Tail: 1, Before: 1038}}, "three\n" + gap},
		"search across chunks":   {ops.LogStream{Search: "TWO"}, "2:two\n"},
		"search under colours":   {ops.LogStream{Search: "four"}, "6:Four\n"},
		"search in an open line": {ops.LogStream{Search: "five"}, "7:five\n"},
	} {
		var out strings.Builder
		c.request.TaskRef = task
		require.NoError(t, e.Logs.Stream(e.Ctx, c.request, &out), name)
		assert.Equal(t, c.want, out.String(), name)
	}
}

func TestARangeOfALogEndsWithTheReason(t *testing.T) {
	e, task, result := withLog(t)
	result.State, result.Reason = models.AttemptFailed, "exit status 1"
	e.End(result)
	for _, c := range []struct {
		from, most, next int64
		want             string
	}{
		{2, 5, 7, "e\ntwo"},
		{12, 3, 1039, "e\n" + gap + "\x1b"},
		{1052, 100, 1080, "five\ntideway: exit status 1\n"},
		{1080, 100, 1080, ""},
	} {
		content, next, err := e.Logs.Range(e.Ctx, task, 0, c.from, c.most)
		require.NoError(t, err)
		assert.Equal(t, []any{c.want, c.next}, []any{string(content), next})
	}
	page := must(e.Logs.Read(e.Ctx, ops.LogQuery{TaskRef: task}))(e)
	assert.Equal(t, []any{true, "exit status 1"}, []any{page.Ended, page.Reason})
}

type writerFunc func()

func (f writerFunc) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestFollowingALogEndsWithTheRole(t *testing.T) {
	e, task, _ := withLog(t)
	ctx := addUser(e, "ann", "hr", read)
	err := e.Logs.Stream(ctx, ops.LogStream{LogQuery: ops.LogQuery{TaskRef: task}, Follow: true}, writerFunc(func() {
		must(e.Grants.Revoke(e.Ctx, ops.RoleChange{User: "ann", Project: "hr", Roles: needs(read)}))(e)
		e.Advance(time.Minute)
	}))
	checkRefusals(e, refusal{err, ops.NotFound, "there is no DAG"})
}
