package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"unicode/utf8"

	"golang.org/x/crypto/bcrypt"

	"github.com/tideway-scheduler/tideway/internal/store"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	shortestPassword = 8
	// longestPassword is in bytes. bcrypt ignores anything beyond it.
	longestPassword = 72

	errWrongPassword DeniedError = "the name or the password is wrong"
)

// CheckPassword returns why a password cannot be chosen, or nil.
func CheckPassword(password string) error {
	if utf8.RuneCountInString(password) < shortestPassword || len(password) > longestPassword {
		return fmt.Errorf("a password takes from %d characters to %d bytes", shortestPassword, longestPassword)
	}
	return nil
}

// CheckOldPassword checks a password that is imported from another system. Unlike CheckPassword, it allows short ones.
func CheckOldPassword(password string) error {
	if len(password) > longestPassword {
		return fmt.Errorf("a password takes at most %d bytes: shorten it", longestPassword)
	}
	return nil
}

func HashPassword(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}

// decoyHash is checked for an unknown user, so that the time of a refusal does not reveal whether the user exists.
var decoyHash = sync.OnceValue(func() string {
	hash, _ := HashPassword(rand.Text()) // Only a long password fails.
	return hash
})

// Passwords is the Provider of local users.
type Passwords struct{ Users store.Users }

func (p Passwords) Identify(ctx context.Context, proof Proof) (Identity, error) {
	user, err := p.Users.Get(ctx, proof.User)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return Identity{}, err
	}
	hash := user.PasswordHash
	if hash == "" {
		hash = decoyHash()
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(proof.Password)) != nil || len(proof.Password) > longestPassword {
		return Identity{}, errWrongPassword
	}
	return Identity{Provider: models.LocalProvider, Name: user.Name, Email: user.Email, passwordHash: hash}, nil
}
