package auth

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

var deniesAll = providerFunc(func(Proof) (Identity, error) { return Identity{}, errWrongPassword })

func isThrottled(err error) bool {
	_, throttled := errors.AsType[ThrottledError](err)
	return throttled
}

func TestFailedSignInsAreLimited(t *testing.T) {
	t.Parallel()
	// In a pattern, # stands for the number of the try.
	for name, c := range map[string]struct {
		user, address string
		allowed       int
	}{
		"one user from one address":      {"ann", "192.0.2.1", perUserAndAddress},
		"one user from one IPv6 network": {"ann", "2001:db8::#", perUserAndAddress},
		"many users from one address":    {"user#", "192.0.2.1", perAddress},
		"no user, as with OpenID":        {"", "192.0.2.1", perAddress},
		"one user from many addresses":   {"ann", "192.0.2.#", perUser},
	} {
		t.Run(name, func(t *testing.T) {
			f := onSQLite(t)
			try := func(number int) error {
				fill := strings.NewReplacer("#", strconv.Itoa(number)).Replace
				return errOf(f.Identify(t.Context(), deniesAll, Proof{User: models.UserName(fill(c.user))}, fill(c.address)))
			}
			for i := range c.allowed {
				require.ErrorIs(t, try(i), errWrongPassword)
			}
			f.advance(90 * time.Second)
			err := try(c.allowed)
			assert.Equal(t, ThrottledError{Wait: failureWindow - 90*time.Second}, err)
			assert.EqualError(t, err, "too many sign-ins have failed: try again in 14m")
			assert.ErrorIs(t, errOf(f.Identify(t.Context(), deniesAll, Proof{User: "bob"}, "198.51.100.1")), errWrongPassword, "others are not affected")
			f.advance(failureWindow - 90*time.Second)
			assert.ErrorIs(t, try(0), errWrongPassword)
		})
	}
}

func TestOnlyDeniedSignInsCount(t *testing.T) {
	t.Parallel()
	f := onSQLite(t)
	for _, outcome := range []error{nil, providerErrorf("down")} {
		provider := providerFunc(func(Proof) (Identity, error) { return Identity{}, outcome })
		for range perUserAndAddress + 1 {
			require.Equal(t, outcome, errOf(f.Identify(t.Context(), provider, Proof{User: "ann"}, "192.0.2.1")))
		}
	}
}

func TestSimultaneousGuessesShareTheLimit(t *testing.T) {
	onBothDatabases(t, func(f *fixture) {
		var checked atomic.Int64
		var guesses sync.WaitGroup
		for range perUserAndAddress + 4 {
			guesses.Go(func() {
				if !isThrottled(errOf(f.Identify(f.Context(), deniesAll, Proof{User: "ann"}, "192.0.2.1"))) {
					checked.Add(1)
				}
			})
		}
		guesses.Wait()
		assert.EqualValues(f, perUserAndAddress, checked.Load())
	})
}
