package auth

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// These limits say how many sign-ins may fail within failureWindow. perUser is ten times perUserAndAddress, so that a
// stranger needs many IP addresses to lock a user out.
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

// Identify asks a provider to check a proof, unless too many sign-ins have failed. Each try is counted as a failure in
// advance, so that concurrent guesses cannot exceed the limit. The count is undone if the try is not denied.
func (a Authenticator) Identify(ctx context.Context, provider Provider, proof Proof, address string) (_ Identity, err error) {
	var counted []failureLimit
	defer func() {
		if _, failed := errors.AsType[DeniedError](err); failed {
			return
		}
		for _, l := range counted {
			// The error is ignored: at worst the try counts as a failure until failureWindow ends.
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
