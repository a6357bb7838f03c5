package auth

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// The most sign-ins that may fail within failureWindow. A stranger needs many addresses to lock a user out.
const (
	failureWindow      = 15 * time.Minute
	perUserAndAddress  = 10
	perAddress         = 50
	perUser            = 100
	ipv6SubscriberBits = 64
)

// ThrottledError says that too many sign-ins have failed.
type ThrottledError struct{ Wait time.Duration }

func (e ThrottledError) Error() string {
	return "too many sign-ins have failed: try again in " + timetable.FormatDuration(e.Wait.Truncate(time.Minute)+time.Minute)
}

type failureLimit struct {
	source models.Hash
	most   int
}

func failureLimits(user models.UserName, address string) []failureLimit {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() {
		address = netip.PrefixFrom(ip, ipv6SubscriberBits).Masked().String()
	}
	// What was typed for a name may be a password.
	source := func(user models.UserName, address string) models.Hash {
		return models.HashOf([]byte(address + " " + string(user)))
	}
	if user == "" {
		return []failureLimit{{source("", address), perAddress}}
	}
	return []failureLimit{{source("", address), perAddress}, {source(user, address), perUserAndAddress}, {source(user, "*"), perUser}}
}

// Identify asks a provider, within the limits on failures. A try counts from before it is made, or guesses that are
// sent at once would all get through.
func (a Authenticator) Identify(ctx context.Context, provider Provider, proof Proof, address string) (_ Identity, err error) {
	var counted []failureLimit
	defer func() {
		if _, failed := errors.AsType[DeniedError](err); failed {
			return
		}
		for _, l := range counted {
			// At worst the try stays counted.
			_ = a.Credentials.UncountSignIn(context.WithoutCancel(ctx), l.source)
		}
	}()
	for _, l := range failureLimits(proof.User, address) {
		count, err := a.Credentials.CountSignIn(ctx, l.source, failureWindow)
		if err != nil {
			return Identity{}, err
		}
		counted = append(counted, l)
		if count.Count > l.most {
			return Identity{}, ThrottledError{Wait: count.Until.Sub(a.Credentials.Now())}
		}
	}
	return provider.Identify(ctx, proof)
}
