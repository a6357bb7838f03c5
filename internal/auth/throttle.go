package auth

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// These limits say how many sign-ins may fail within failureWindow. The limit for a user is ten times that for a user
// and an address, so a stranger needs many addresses to lock a user out.
const (
	failureWindow      = 15 * time.Minute
	perUserAndAddress  = 10
	perAddress         = 50
	perUser            = 100
	ipv6SubscriberBits = 64
)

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
	// Only a hash is stored, since people sometimes type their password as the name.
	source := func(user models.UserName, address string) models.Hash {
		return models.HashOf([]byte(address + " " + string(user)))
	}
	if user == "" {
		return []failureLimit{{source("", address), perAddress}}
	}
	return []failureLimit{{source("", address), perAddress}, {source(user, address), perUserAndAddress}, {source(user, "*"), perUser}}
}

// Identify asks a provider, unless too many sign-ins have failed. A try is counted before it is made and uncounted
// unless it is denied. Otherwise guesses that are sent at the same time would all get through.
func (a Authenticator) Identify(ctx context.Context, provider Provider, proof Proof, address string) (_ Identity, err error) {
	var counted []failureLimit
	defer func() {
		if _, failed := errors.AsType[DeniedError](err); failed {
			return
		}
		for _, l := range counted {
			// If this fails, the try only stays counted until the window ends.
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
