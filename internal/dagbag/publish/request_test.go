package publish

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dagbag/scan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

// ask makes a scan request, and moves the clock until it is answered. meanwhile, if given, runs before each step.
func (r *rig) ask(id models.DagID, meanwhile ...func()) (answer string, waited time.Duration) {
	r.t.Helper()
	const step = scan.SettleTime / 2
	request := &models.ScanRequest{DagID: id}
	require.NoError(r.t, r.store.Scans.Request(r.t.Context(), request))
	for ; waited < time.Minute; waited, r.now = waited+step, r.now.Add(step) {
		for _, act := range meanwhile {
			act()
		}
		requests, err := r.store.Scans.Open(r.t.Context())
		require.NoError(r.t, err)
		r.after(0)
		_, err = r.publisher.Answer(r.t.Context(), r.term, requests, false)
		require.NoError(r.t, err)
		row, err := r.store.Scans.Get(r.t.Context(), request.ID)
		require.NoError(r.t, err)
		if row == nil {
			return "met", waited
		} else if row.Obstacle != "" {
			return fmt.Sprint(row.File, " ", row.Obstacle), waited
		}
	}
	return "no answer", waited
}

func (r *rig) requireAnswer(id models.DagID, answer string, waited time.Duration, meanwhile ...func()) {
	r.t.Helper()
	gotAnswer, gotWait := r.ask(id, meanwhile...)
	require.Equal(r.t, fmt.Sprint(answer, " after ", waited), fmt.Sprint(gotAnswer, " after ", gotWait))
}

func TestScanRequestWaitsForWhatWasSaved(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, files{
			"p/a.yaml": simple + "  b: {dag: q.child}\n", "p/a.sh": "one", "q/child.yaml": simple, "r/other.yaml": simple,
		})
		r.requireAnswer("p.a", "met", 0)
		for _, edit := range []struct {
			changed models.DagID
			files
		}{
			{"p.a", files{"p/a.yaml": "owner: me\n" + simple + "  b: {dag: q.child}\n"}},
			{"p.a", files{"p/a.sh": "two"}},
			{"p.a", files{"_defaults.yaml": "tags: [new]\n"}},
			{"q.child", files{"q/child.yaml": "owner: me\n" + simple}},
		} {
			before := r.rows()[edit.changed]
			r.write(edit.files)
			r.requireAnswer("p.a", "met", scan.SettleTime)
			assert.NotEqual(t, before, r.rows()[edit.changed], edit)
		}

		r.write(files{"r/other.yaml": "tasks: [", "s/new.yaml": "id: fresh\n" + simple})
		r.requireAnswer("p.a", "met", 0)
		r.requireAnswer("fresh", "met", scan.SettleTime)
		assert.Contains(t, r.scheduled(), models.DagID("fresh"))
		r.requireAnswer("nope", "met", 0)
	})
}

func TestScanRequestWaitsForANewDagThatIsAwaited(t *testing.T) {
	r := startWith(t, files{"down.yaml": "tasks: {w: {wait: {dag: up}}}"})
	r.write(files{"up.yaml": simple})
	r.requireAnswer("down", "met", scan.SettleTime)
	assert.Equal(t, ids{"down", "up"}, r.scheduled())
}

func TestScanRequestSaysWhyTheSavedVersionCannotRun(t *testing.T) {
	r := startWith(t, files{"p/a.yaml": simple, "b.yaml": "tasks: {a: {run: date, pool: unknown}}"})
	r.requireAnswer("b", "met", 0)
	for _, text := range []string{"tasks: [", "tasks: {a: {rn: date}}", "}}} no YAML"} {
		r.write(files{"p/a.yaml": text})
		r.requireAnswer("p.a", "p/a.yaml broken", scan.SettleTime)
	}
	r.write(files{"p/a.yaml": simple, "p/_defaults.yaml": "ownr: me"})
	r.requireAnswer("p.a", "p/a.yaml broken", scan.SettleTime)

	r.remove("p/_defaults.yaml")
	before, text := r.rows(), simple
	r.requireAnswer("p.a", "p/a.yaml changing", MaxRequestWait, func() {
		text += fmt.Sprintf("  t%d: {run: date}\n", len(text))
		r.write(files{"p/a.yaml": text})
	})
	assert.Equal(t, before, r.rows(), "no part of it was published")

	r.remove("p/a.yaml")
	r.requireAnswer("p.a", "p/a.yaml gone", scan.SettleTime)
}

func TestScanRequestIsNotHeldUpByFilesThatKeepComing(t *testing.T) {
	r := startWith(t, files{"a.yaml": simple, "a.sh": "one"})
	count := 0
	spool := func() {
		count++
		r.write(files{"log": fmt.Sprint(count), fmt.Sprint("spool/", count): ""})
	}
	answer, _ := r.ask("a", spool)
	assert.Equal(t, "met", answer)
	r.write(files{"a.sh": "two"})
	r.requireAnswer("a", "met", scan.SettleTime, spool)
	tree, err := r.store.Files.Tree(t.Context(), r.rows()["a"].Tree)
	require.NoError(t, err)
	assert.Equal(t, []any{"a.sh", models.HashOf([]byte("two"))}, []any{tree.Files[0].Path, tree.Files[0].Blob})
}
