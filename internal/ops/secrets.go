package ops

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

type Secrets struct {
	store store.Secrets
	keys  secret.Keys
}

// MaxSecretSize is in bytes.
const MaxSecretSize = 64 << 10

// Secret describes a secret. No operation returns a secret's value.
type Secret struct {
	Name    string             `json:"name"`
	Project models.ProjectName `json:"project,omitempty" doc:"Absent for a global secret"`
	KeyID   string             `json:"key_id" doc:"Names the key that it is encrypted with"`
	SetBy   models.UserName    `json:"set_by"`
	SetAt   time.Time          `json:"set_at"`
}

func secretView(s *models.Secret) Secret {
	return Secret{Name: s.Name, Project: s.Project, KeyID: s.KeyID, SetBy: s.SetBy, SetAt: s.SetAt}
}

type SecretRef struct {
	Name    string             `path:"name"`
	Project models.ProjectName `query:"project" doc:"Absent for a global secret"`
}

// need checks the role for changing a secret. For a project's secret the role write is enough, since whoever has it
// could deploy a DAG that reads the secret.
func (r SecretRef) need(ctx context.Context) error {
	if r.Project == models.AllProjects {
		return needAdmin(ctx)
	}
	return need(ctx, models.RoleWrite, r.Project)
}

type SecretValue struct {
	Value string `json:"value"`
}

// List returns the secrets of the projects that the actor may read or write, and the global secrets, which those
// projects can use too.
func (o Secrets) List(ctx context.Context, query ProjectQuery) (page Page[Secret], err error) {
	projects, err := scopeOf(ctx, query.Project, models.RoleRead, models.RoleWrite)
	if err != nil {
		return page, err
	}
	rows, err := o.store.List(ctx)
	if err != nil {
		return page, err
	}
	if len(projects) > 0 {
		projects = append(projects, models.AllProjects)
	}
	rows = slices.DeleteFunc(rows, func(s models.Secret) bool { return !inScope(projects, s.Project) })
	return paginate(&query.Paging, mapRows(rows, secretView), func(s *Secret) string { return keyOf(s.Project, s.Name) })
}

func (o Secrets) Set(ctx context.Context, ref SecretRef, value SecretValue) (Secret, error) {
	if err := cmp.Or(ref.need(ctx), invalid("name", dag.CheckName(ref.Name)), checkScope(ref.Project)); err != nil {
		return Secret{}, err
	}
	switch {
	case len(value.Value) < secret.Shortest:
		return Secret{}, invalidf("value", "a secret needs at least %d bytes, or it could not be masked: keep shorter values in variables", secret.Shortest)
	case len(value.Value) > MaxSecretSize:
		return Secret{}, invalidf("value", "a secret holds at most %s", humanize.IBytes(MaxSecretSize))
	}
	row := models.Secret{Project: ref.Project, Name: ref.Name, SetBy: ActorOf(ctx).Name, SetAt: o.store.Now()}
	if err := o.keys.Seal(&row, value.Value); err != nil {
		return Secret{}, asRefusal(err)
	}
	return secretView(&row), o.store.Set(audited(ctx, auditEvent{action: "secret.set", project: ref.Project, target: ref.Name}), row)
}

// Delete removes a secret, and returns it as it was.
func (o Secrets) Delete(ctx context.Context, ref SecretRef) (Secret, error) {
	if err := ref.need(ctx); err != nil {
		return Secret{}, err
	}
	rows, err := o.store.List(ctx)
	if err != nil {
		return Secret{}, err
	}
	noun := "global secret"
	if ref.Project != models.AllProjects {
		noun = "secret of that project called"
	}
	rows = slices.DeleteFunc(rows, func(s models.Secret) bool { return s.Project != ref.Project })
	found, err := findNamed(mapRows(rows, secretView), noun, ref.Name, func(s *Secret) string { return s.Name })
	if err != nil {
		return found, err
	}
	err = o.store.Delete(audited(ctx, auditEvent{action: "secret.delete", project: ref.Project, target: ref.Name}), ref.Project, ref.Name)
	return found, refuseIf(err, store.ErrNotFound, NotFound, "secret %s is deleted already", ref.Name)
}

type Rotation struct {
	Secrets int    `json:"secrets"`
	Changed int    `json:"changed" doc:"How many had another key before"`
	KeyID   string `json:"key_id,omitempty" doc:"Names the key that all have now"`
}

// Rotate encrypts all secrets again with the first key. It also stores the old keys, encrypted with the first key, so
// that encrypted task outputs stay readable. If Tideway manages the key file, Rotate first generates a new key.
func (o Secrets) Rotate(ctx context.Context) (rotation Rotation, err error) {
	if err := needAdmin(ctx); err != nil {
		return rotation, err
	}
	if err := o.keys.Renew(); err != nil {
		return rotation, asRefusal(err)
	}
	retired, err := o.store.RetiredKeys(ctx)
	if err == nil {
		retired, err = o.keys.Retire(retired)
	}
	if err != nil {
		return rotation, asRefusal(err)
	}
	rotation.Secrets, err = o.store.Reseal(audited(ctx, auditEvent{action: "secret.rotate", target: "all secrets"}), retired, func(row *models.Secret) error {
		before := row.KeyID
		value, err := o.keys.Open(row)
		if err == nil {
			err = o.keys.Seal(row, value)
		}
		rotation.KeyID = row.KeyID
		if row.KeyID != before {
			rotation.Changed++
		}
		return err
	})
	return rotation, asRefusal(err)
}
