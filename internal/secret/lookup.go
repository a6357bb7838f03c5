package secret

import (
	"context"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Store is the part of the database that a Lookup reads.
type Store interface {
	For(ctx context.Context, id models.DagID, name string) (row models.Secret, found bool, err error)
	RetiredKeys(ctx context.Context) ([]models.Secret, error)
}

// Lookup gives the templates of one DAG the secrets that they name, and opens the sealed values that they read. It is
// not safe for concurrent use.
type Lookup struct {
	Store Store
	Keys  Keys
	Dag   models.DagID
	// Masker is told of every value that is handed out.
	Masker *Masker
	// Query gives each read of the database a context, and may repeat it.
	Query func(func(context.Context) error) error

	known   map[string]string
	keyring *Keyring
}

// Secret returns the value of the named secret. It serves as dag.Scope.Secret.
func (l *Lookup) Secret(name string) (value string, found bool, err error) {
	if value, found = l.known[name]; found {
		return value, true, nil
	}
	var row models.Secret
	err = l.Query(func(ctx context.Context) (err error) {
		row, found, err = l.Store.For(ctx, l.Dag, name)
		return err
	})
	if err == nil && found {
		value, err = l.Keys.Open(&row)
	}
	if err != nil || !found {
		return "", false, err
	}
	if l.known == nil {
		l.known = map[string]string{}
	}
	l.known[name] = value
	l.Masker.Add(value)
	return value, true, nil
}

// Open decrypts the sealed values of a document. It loads the keys only when a document first has a sealed value.
func (l *Lookup) Open(document models.JSON) (models.JSON, error) {
	if l.keyring == nil && dag.IsSealed(document) {
		var retired []models.Secret
		err := l.Query(func(ctx context.Context) (err error) {
			retired, err = l.Store.RetiredKeys(ctx)
			return err
		})
		if err != nil {
			return "", err
		}
		l.keyring = new(l.Keys.Keyring(retired))
	}
	return Sealer{l.keyring, l.Masker, l.Dag}.Open(document)
}
