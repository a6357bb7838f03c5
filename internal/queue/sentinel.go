package queue

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/internal/sleep"
)

// sentinelPoll is how often the sentinels are asked for the master.
const sentinelPoll = time.Second

// sentinels keeps connections on the master that a group of Redis Sentinels names.
//
// The failover client of go-redis is not used, because it relies on one sentinel at a time. If that sentinel is frozen
// or cut off from the others, the client stays with the old master.
type sentinels struct {
	clients []*redis.SentinelClient
	name    string
	tls     *tls.Config // nil without TLS
	master  changing[string]
}

// A masterChoiceError says that a sentinel answered, but that the URL does not single out one of its masters.
type masterChoiceError struct{ watched []string }

func (e masterChoiceError) Error() string {
	if len(e.watched) == 0 {
		return "this Sentinel watches no master: add one with `sentinel monitor`"
	}
	return fmt.Sprintf("this Sentinel watches %s: name the master to use, in a URL of the form %s",
		strings.Join(e.watched, " and "), sentinelForm)
}

// openSentinels returns once the master's address is known.
func openSentinels(ctx context.Context, u *redisURL, addresses []string) (*sentinels, error) {
	s := &sentinels{name: u.master, tls: u.TLSConfig}
	for _, address := range addresses {
		options := *u.Options
		options.Addr, options.DB, options.TLSConfig = address, 0, s.tlsFor(address)
		options.Username, options.Password = u.sentinelUsername, u.sentinelPassword
		s.clients = append(s.clients, redis.NewSentinelClient(&options))
	}
	master, err := s.newestMaster(ctx)
	if err != nil {
		s.close()
		return nil, err
	}
	// The name is kept, so that a second master that is added to the sentinels later does no harm.
	s.name = master.name
	s.master.set(master.address)
	return s, nil
}

func (s *sentinels) close() {
	for _, client := range s.clients {
		_ = client.Close()
	}
}

// follow keeps the master's address up to date until ctx ends. While no sentinel answers, the last address is used.
func (s *sentinels) follow(ctx context.Context, log *zap.Logger) {
	silence := outage.New(log, "no Redis Sentinel answers, so a failover would be missed", "a Redis Sentinel answers again")
	for sleep.For(ctx, sentinelPoll) {
		master, err := s.newestMaster(ctx)
		if ctx.Err() != nil {
			return
		}
		silence.Observe(err)
		if err == nil && s.master.set(master.address) {
			log.Info("Redis has failed over", zap.String("master", master.address))
		}
	}
}

// A masterReport is one sentinel's view of the master. Each failover raises the epoch.
type masterReport struct {
	name, address string
	epoch         uint64
}

// newestMaster asks all sentinels at once, and believes the sentinel that has seen the latest failover.
func (s *sentinels) newestMaster(ctx context.Context) (newest masterReport, err error) {
	reports, errs := make([]masterReport, len(s.clients)), make([]error, len(s.clients))
	var asking sync.WaitGroup
	for i, client := range s.clients {
		asking.Go(func() { reports[i], errs[i] = askSentinel(ctx, client, s.name) })
	}
	asking.Wait()
	for i, report := range reports {
		if errs[i] == nil && (newest.address == "" || report.epoch > newest.epoch) {
			newest = report
		}
	}
	if newest.address != "" {
		return newest, nil
	}
	// A refusal says more about the fix than the error of a sentinel that is down.
	refused := slices.IndexFunc(errs, func(err error) bool { return isRefusal(err) || errors.As(err, new(masterChoiceError)) })
	return newest, errs[max(refused, 0)]
}

// askSentinel returns a sentinel's view of the named master, or of its only master if name is empty.
func askSentinel(ctx context.Context, client *redis.SentinelClient, name string) (masterReport, error) {
	masters := redis.NewMapStringStringSliceCmd(ctx, "sentinel", "masters")
	if err := client.Process(ctx, masters); err != nil {
		return masterReport{}, err
	}
	var watched []string
	for _, master := range masters.Val() {
		watched = append(watched, master["name"])
	}
	if name == "" && len(watched) == 1 {
		name = watched[0]
	}
	i := slices.Index(watched, name)
	if i < 0 {
		return masterReport{}, masterChoiceError{slices.Sorted(slices.Values(watched))}
	}
	epoch, err := strconv.ParseUint(masters.Val()[i]["config-epoch"], 10, 64)
	if err != nil {
		return masterReport{}, fmt.Errorf("read a Sentinel's epoch: %w", err)
	}
	// The list above shows the old address until every replica has followed the new master.
	address, err := client.GetMasterAddrByName(ctx, name).Result()
	if err != nil {
		return masterReport{}, err
	}
	return masterReport{name: name, address: net.JoinHostPort(address[0], address[1]), epoch: epoch}, nil
}

// dial connects to the master. The connection is closed at the next failover, since an old master that is cut off from
// the sentinels goes on accepting messages that no other process would see.
func (s *sentinels) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	address, current := s.master.get()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn = &masterConn{TCPConn: conn.(*net.TCPConn), unwatch: closeAfter(current, conn)}
	if s.tls == nil {
		return conn, nil
	}
	secured := tls.Client(conn, s.tlsFor(address))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secured, nil
}

// tlsFor returns a configuration that expects the certificate of one server of the group, or nil without TLS.
func (s *sentinels) tlsFor(address string) *tls.Config {
	config := s.tls.Clone()
	if config != nil {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	return config
}

func closeAfter(ctx context.Context, conn net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() { _ = conn.Close() })
}

// masterConn embeds the concrete type, because go-redis needs its SyscallConn to see that an idle connection is closed.
type masterConn struct {
	*net.TCPConn
	unwatch func() bool
}

func (c *masterConn) Close() error {
	c.unwatch()
	return c.TCPConn.Close()
}
