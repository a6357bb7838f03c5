package dagbag

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/archive"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/models"
)

const catchingUp = "schedule: '@daily'\nstart_date: 2026-01-01\ncatchup: true\n" + simple

// runTicks records that a DAG has had all its ticks so far.
func (r *rig) runTicks(id models.DagID) {
	r.t.Helper()
	row := r.rows()[id]
	row.LastTick = new(r.now.Truncate(24 * time.Hour))
	_, err := r.term.Commit(r.t.Context(), &plan.Plan{Dags: []plan.DagPlan{{Dag: row}}}, &store.Changes{})
	require.NoError(r.t, err)
}

// dueTicks counts the ticks that a DAG would run if it were not paused or locked.
func (r *rig) dueTicks(id models.DagID) int {
	r.t.Helper()
	d, err := r.store.Dags.Get(r.t.Context(), id)
	require.NoError(r.t, err)
	d.Dag.Paused, d.Dag.Lock = false, nil
	return len(plan.DueTicks(d, r.now, 100))
}

// versionsOf returns the version and the shipped files of each DAG.
func versionsOf(t *testing.T, report *Report) map[models.DagID][]string {
	t.Helper()
	require.Empty(t, report.Errors)
	trees, err := report.Trees()
	require.NoError(t, err)
	versions := map[models.DagID][]string{}
	for _, e := range report.Dags {
		versions[e.DAG.ID] = []string{string(e.Publication().Version.Compiled)}
		for _, file := range trees[e.DAG.ID].Files {
			versions[e.DAG.ID] = append(versions[e.DAG.ID], file.Path+" "+file.Mode.String())
		}
	}
	return versions
}

func readArchive(t *testing.T, s *store.Store, project models.ProjectName, content []byte) *Project {
	t.Helper()
	read, err := ReadProject(t.Context(), s, t.TempDir(), models.Upload{Project: project, Number: 1}, content, formats()...)
	require.NoError(t, err)
	return read
}

func TestArchiveGivesTheDagsOfItsFolder(t *testing.T) {
	dir := folderOf(t, files{
		"../.git/HEAD": "", "../.gitignore": ".env\n.token\n", "_defaults.yaml": "timezone: Europe/Berlin\nnotify: {email: a@example.com}\n", ".tidewayignore": "*draft*\n",
		"sales/_defaults.yaml": "owner: me\nnotify: {email: b@example.com}\n", "sales/.tidewayignore": "old.yaml\n!kept_draft.yaml\n", "sales/lib/x.sh": "",
		"sales/a.yaml": simple, "sales/a.sh": "", "sales/old.yaml": simple, "sales/a [draft] .yaml": simple, "sales/kept_draft.yaml": simple, "sales/.env": "", "sales/.nvmrc": "",
		"sales/eu/b.yaml": "files: [., ../lib, .token, .conf/**]\n" + simple, "sales/eu/.token": "", "sales/eu/.conf/x": "", "other/c.yaml": simple,
	})
	link(t, "../other", filepath.Join(dir, "sales/theirs"))
	s := storetest.SQLite(t)
	for _, part := range []string{"sales", "sales/eu"} {
		report, err := Load(filepath.Join(dir, part), dir, formats()...)
		require.NoError(t, err)
		expected := versionsOf(t, report)
		require.Contains(t, expected["sales.eu.b"][0], "Europe/Berlin")
		for _, dagsDir := range []string{dir, filepath.Join(dir, "../elsewhere")} {
			report, err = Load(filepath.Join(dir, part), dagsDir, formats()...)
			require.NoError(t, err)
			assert.Equal(t, expected, versionsOf(t, report), part)
			content, _, err := Packer{Formats: formats(), DagsDir: dagsDir}.Project(filepath.Join(dir, part), "sales")
			require.NoError(t, err)
			assert.Equal(t, expected, versionsOf(t, readArchive(t, s, "sales", content).Report), part)

			downloaded := filepath.Join(t.TempDir(), "x")
			require.NoError(t, archive.Unpack(content, downloaded))
			require.NoError(t, os.Mkdir(filepath.Join(downloaded, ".git"), 0o755))
			content, _, err = Packer{Formats: formats()}.Project(filepath.Join(downloaded, "sales"), "sales")
			require.NoError(t, err)
			assert.Equal(t, expected, versionsOf(t, readArchive(t, s, "sales", content).Report), "downloaded and deployed again")
		}
	}
}

func TestArchiveLeavesOutWhatMayHoldPasswords(t *testing.T) {
	dir := folderOf(t, files{"p/a.yaml": "files: [., .named]\n" + simple, "p/a.sh": "", "p/.env": "", "p/.named": "", "p/settings.conf": "", "p/v1/b.yaml": simple, "p/v1/a.sh": ""})
	link(t, "v1", filepath.Join(dir, "p/current"))
	content, leftOut, err := Packer{Formats: formats(), DagsDir: dir, Private: []string{filepath.Join(dir, "p/settings.conf")}}.Project(filepath.Join(dir, "p"), "p")
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "p/.env"), filepath.Join(dir, "p/settings.conf")}, leftOut)
	project := readArchive(t, storetest.SQLite(t), "p", content)
	assert.ElementsMatch(t, ids{"p.a", "p.v1.b"}, slices.Collect(maps.Keys(versionsOf(t, project.Report))), "a linked folder gives no DAG twice")
	assert.FileExists(t, filepath.Join(project.Root, "p/.named"))
	assert.NoFileExists(t, filepath.Join(project.Root, "p/.env"))
	assert.NoFileExists(t, filepath.Join(project.Root, "p/settings.conf"))
}

func TestUploadOfAnEarlierReleaseIsCompiledAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		content, _, err := Packer{Formats: formats()}.Project(filepath.Join(folderOf(t, files{"p/a.yaml": catchingUp}), "p"), "p")
		require.NoError(t, err)
		upload := models.Upload{Project: "p", Number: 1, Archive: models.HashOf(content), CreatedAt: startTime().AddDate(0, 0, -1)}
		publications, err := readArchive(t, s, "p", content).Stage(t.Context(), models.Blob{Hash: upload.Archive, Content: content})
		require.NoError(t, err)
		current := publications[0].Version.Hash
		publications[0].Version.Hash, publications[0].Version.CompilerFormat = "earlier", dag.CurrentFormat-1
		require.NoError(t, s.Projects.Deploy(t.Context(), upload, publications, nil))

		row := start(t, s, folderOf(t, nil)).rows()["p.a"]
		assert.Equal(t, []any{current, true, upload.CreatedAt}, []any{row.Version, row.Uploaded, row.ScheduledSince})
	})
}

func TestFolderOfAnEarlierReleaseIsCompiledAgain(t *testing.T) {
	s, exec := withSQL(t)
	r := start(t, s, folderOf(t, files{"a.yaml": catchingUp}))
	before := r.rows()["a"]
	exec("INSERT INTO dag_versions SELECT 'earlier', dag_id, 1, compiled, source, created_at, 1 FROM dag_versions")
	exec("UPDATE dags SET version = 'earlier'")
	r.now = r.now.AddDate(0, 0, 1)
	r.restart()
	assert.Equal(t, []any{before.Version, before.ScheduledSince}, []any{r.rows()["a"].Version, r.rows()["a"].ScheduledSince})
}

func TestFileMovedBetweenUploadsGoesOnWhereItStood(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *store.Store) {
		r := start(t, s, folderOf(t, nil))
		for i, file := range []string{"a", "b", "a"} {
			content, _, err := Packer{Formats: formats()}.Project(filepath.Join(folderOf(t, files{"p/" + file + ".yaml": catchingUp}), "p"), "p")
			require.NoError(t, err)
			upload := models.Upload{Project: "p", Number: i + 1, Archive: models.HashOf(content), CreatedAt: r.now}
			publications, err := readArchive(t, s, "p", content).Stage(t.Context(), models.Blob{Hash: upload.Archive, Content: content})
			require.NoError(t, err)
			require.NoError(t, s.Projects.Deploy(t.Context(), upload, publications, nil))
			id := models.DagID("p." + file)
			require.Equal(t, ids{id}, r.scheduled())
			if i == 0 {
				require.NoError(t, s.Dags.SetPaused(t.Context(), id, true))
			} else {
				assert.True(t, r.rows()[id].Paused, id)
				assert.Equal(t, 1, r.dueTicks(id), "only the tick since the last deploy")
			}
			r.runTicks(id)
			r.now = r.now.AddDate(0, 0, 1)
		}
	})
}
