package worker

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// testLimit keeps a head of 50 bytes and a tail of 50.
const testLimit = 100

// claimFixture is a worker that holds one attempt. Nothing ships in the background: the test says when.
type claimFixture struct {
	*worker
	t       *testing.T
	log     *spool
	held    *fakeAttempt
	success *claim.Result
	// down is a context with which every call to the database fails.
	down context.Context
}

func newClaimFixture(t *testing.T) *claimFixture {
	t.Helper()
	down, cancel := context.WithCancel(t.Context())
	cancel()
	r := newRig(t)
	r.config.LogLimit = testLimit
	w := newWorker(r.config)
	w.reporting = down
	var err error
	w.home, err = openHome(t.Context(), w.Home, "cluster", "here", "w")
	require.NoError(t, err)
	t.Cleanup(w.home.close)

	held := r.add(dag.Task{ID: "a"}, models.PhaseRun)
	held.State, held.Token = models.AttemptRunning, "token"
	dir := w.home.path("attempts", "token")
	require.NoError(t, os.Mkdir(dir, 0o700))
	return &claimFixture{
		worker: w, t: t, held: held, log: newSpool(w, dir, held.AttemptKey, 0), down: down,
		success: &claim.Result{Attempt: held.AttemptKey, Token: "token", State: models.AttemptSuccess, Phase: models.PhaseRun},
	}
}

func (f *claimFixture) print(letter string, count int) {
	fmt.Fprint(f.log, strings.Repeat(letter, count))
}

func (f *claimFixture) ship() { require.NoError(f.t, f.log.ship(f.t.Context(), false)) }

// stored shows the log in the database as runs of letters and gaps, as in "a50 _900 b50".
func (f *claimFixture) stored() string {
	var text string
	for _, chunk := range f.held.chunks {
		require.GreaterOrEqual(f.t, int(chunk.Position), len(text), "chunks overlap")
		text += strings.Repeat("_", int(chunk.Position)-len(text)) + string(chunk.Content)
	}
	var runs []string
	for text != "" {
		rest := strings.TrimLeft(text, text[:1])
		runs, text = append(runs, fmt.Sprint(text[:1], len(text)-len(rest))), rest
	}
	return strings.Join(runs, " ")
}

func (f *claimFixture) state() models.AttemptState { return f.held.State }

func TestSpoolKeepsAllUpToTheLimit(t *testing.T) {
	f := newClaimFixture(t)
	f.print("a", 30)
	f.ship()
	assert.Equal(t, "a30", f.stored())
	f.print("b", 40)
	require.Error(t, f.log.ship(f.down, false))
	f.print("c", 30)
	f.report(t.Context(), f.log, f.success)
	assert.Equal(t, "a30 b40 c30", f.stored())
	assert.Equal(t, models.AttemptSuccess, f.state())
	assert.NoDirExists(t, f.log.dir)
}

func TestSpoolKeepsHeadAndTailPastTheLimit(t *testing.T) {
	f := newClaimFixture(t)
	for _, letter := range []string{"a", "b", "c"} {
		f.print(letter, 1000)
		f.ship()
	}
	assert.Equal(t, "a50 _2900 c50", f.stored())
	f.print("d", 1000)
	f.report(t.Context(), f.log, f.success)
	assert.Equal(t, "a50 _3900 d50", f.stored())
}

func TestTheLogReachesTheDatabaseWithoutADisk(t *testing.T) {
	f := newClaimFixture(t)
	f.reporting = t.Context()
	require.NoError(t, os.Remove(f.log.dir))
	f.print("a", 30)
	f.print("b", 30)
	f.print("c", 20)
	f.report(t.Context(), f.log, f.success)
	assert.Equal(t, "a30 b30 c20", f.stored())
}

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
