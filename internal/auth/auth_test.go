package auth

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/internal/store/storetest"
	"github.com/tideway-scheduler/tideway/internal/testenv"
	"github.com/tideway-scheduler/tideway/models"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// fixture is an Authenticator on an empty store with a fake clock.
type fixture struct {
	*testing.T
	Authenticator
	audit   store.Audit
	elapsed atomic.Int64
}

func newFixture(t *testing.T, url string) *fixture {
	t.Helper()
	f := &fixture{T: t}
	db := storetest.Open(t, store.Options{URL: url, Throwaway: true, Clock: func() time.Time {
		return time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC).Add(time.Duration(f.elapsed.Load()))
	}})
	f.Authenticator, f.audit = Authenticator{Users: db.Users, Credentials: db.Credentials, Grants: db.Grants}, db.Audit
	return f
}

func onSQLite(t *testing.T) *fixture {
	t.Helper()
	return newFixture(t, filepath.Join(t.TempDir(), "tideway.db"))
}

func onBothDatabases(t *testing.T, test func(f *fixture)) {
	t.Helper()
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { test(onSQLite(t)) })
	t.Run("postgres", func(t *testing.T) { test(newFixture(t, testenv.Postgres(t))) })
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(tb testing.TB) T {
		tb.Helper()
		require.NoError(tb, err)
		return value
	}
}

func errOf[T any](_ T, err error) error { return err }

func (f *fixture) advance(by time.Duration) { f.elapsed.Add(int64(by)) }

// addLocal creates a local user. The hash is a cheap one, so that checking the password takes no time.
func (f *fixture) addLocal(name models.UserName, password string) {
	user := models.User{Name: name, Provider: models.LocalProvider}
	if password != "" {
		user.PasswordHash = string(must(bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost))(f))
	}
	require.NoError(f, f.Users.Create(f.Context(), user, nil, nil))
}

func (f *fixture) signIn(name models.UserName, password, address string) (Session, error) {
	return f.SignIn(f.Context(), Passwords{f.Users}, Proof{User: name, Password: password}, address)
}

// issue stores a credential of the user ann.
func (f *fixture) issue(kind models.CredentialKind, life time.Duration) models.Token {
	credential, text := f.NewCredential(kind, "ann", life)
	require.NoError(f, f.Credentials.Create(f.Context(), credential))
	return text
}

func (f *fixture) accepts(text models.Token) bool {
	_, err := f.Authenticate(f.Context(), text, "")
	if err != nil {
		require.ErrorIs(f, err, errUnknownCredential)
	}
	return err == nil
}

// auditLog returns the entries, the newest first.
func (f *fixture) auditLog() (lines []string) {
	for _, e := range must(f.audit.List(f.Context(), store.AuditFilter{}))(f) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s by %s via %s from %s %s", e.Action, e.Actor, e.Via, e.Address, e.Detail)))
	}
	return lines
}
