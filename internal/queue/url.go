package queue

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const (
	setting      = "--redis or TIDEWAY_REDIS"
	sentinelForm = "redis-sentinel://[[user]:password@]host[:port],host[:port][/database]?master=NAME"
	sentinelPort = "26379"

	// answerTimeout is how long Redis may take over one step before it counts as down, unless the URL says otherwise.
	answerTimeout = 3 * time.Second
	// connectionLifetime bounds how long a process stays with a server after the server's DNS name has moved on.
	connectionLifetime = time.Minute
)

// redisURL is what a URL says about reaching Redis.
type redisURL struct {
	*redis.Options
	// sentinels holds the addresses in a Sentinel URL. It is empty for a plain URL.
	sentinels []string
	// master is the name under which the sentinels watch Redis. It may be empty if they watch a single master.
	master                             string
	sentinelUsername, sentinelPassword string
}

// parseURL reads a plain URL or a Sentinel URL. Its errors quote nothing, neither the URL nor a parser's complaint: in
// a malformed URL any part may be the password.
func parseURL(text string) (*redisURL, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	scheme, viaSentinel := strings.CutSuffix(strings.ToLower(scheme), "-sentinel")
	if scheme != "redis" && scheme != "rediss" {
		return nil, badURL("must start with redis://, rediss://, redis-sentinel:// or rediss-sentinel://")
	}
	parsed := &redisURL{}
	if viaSentinel {
		rest, parsed.sentinels = cutHosts(rest)
	}
	u, err := url.Parse(scheme + "://" + rest)
	// An unescaped / ? or # in a password can leave a valid URL whose host and port are made of the credentials.
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, errMalformedURL
	}
	if u.Hostname() == "" {
		return nil, errNoHost
	}
	parsed.sentinelPassword, _ = u.User.Password()
	if viaSentinel {
		if err := parsed.takeSentinelParts(u); err != nil {
			return nil, err
		}
	}
	if parsed.Options, err = redis.ParseURL(u.String()); err != nil {
		u.RawQuery = ""
		if _, err := redis.ParseURL(u.String()); err != nil {
			return nil, badURL("has a path that is not a database number")
		}
		return nil, errBadOption
	}
	setDeadlines(parsed.Options)
	return parsed, nil
}

// cutHosts takes a URL without its scheme, and returns the URL with only its first host, and all its hosts.
func cutHosts(text string) (withFirst string, hosts []string) {
	end := strings.IndexAny(text+"/", "/?")
	start := strings.LastIndex(text[:end], "@") + 1
	hosts = strings.Split(text[start:end], ",")
	return text[:start] + hosts[0] + text[end:], hosts
}

// takeSentinelParts completes the sentinels' addresses, and moves the options that go-redis does not know out of u.
func (r *redisURL) takeSentinelParts(u *url.URL) error {
	for i, host := range r.sentinels {
		address, err := url.Parse("//" + host)
		if err != nil {
			return errMalformedURL
		}
		if address.Hostname() == "" {
			return errNoHost
		}
		r.sentinels[i] = net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), sentinelPort))
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return errBadOption
	}
	for key, field := range map[string]*string{
		"master": &r.master, "sentinel_username": &r.sentinelUsername, "sentinel_password": &r.sentinelPassword,
	} {
		if query.Has(key) {
			*field = query.Get(key)
			query.Del(key)
		}
	}
	u.RawQuery = query.Encode()
	return nil
}

// setDeadlines makes every call fail fast, since the scheduler and the receivers try again by themselves.
func setDeadlines(options *redis.Options) {
	options.ReadTimeout = cmp.Or(max(options.ReadTimeout, 0), answerTimeout)
	options.WriteTimeout = cmp.Or(max(options.WriteTimeout, 0), options.ReadTimeout)
	options.DialTimeout = cmp.Or(max(options.DialTimeout, 0), options.ReadTimeout)
	options.DialerRetries = cmp.Or(options.DialerRetries, 1)
	options.MaxRetries = cmp.Or(options.MaxRetries, -1) // none
	options.ContextTimeoutEnabled = true
	options.DisableIdentity = true // CLIENT SETINFO would cost each connection a round trip, and an ACL user a rule.
	// When a call times out, the pool's other connections are probably dead too. By then they have been idle for as
	// long as the timeout, so this limit discards them before each costs a timeout of its own.
	options.ConnMaxIdleTime = cmp.Or(options.ConnMaxIdleTime, options.ReadTimeout)
	options.ConnMaxLifetime = cmp.Or(options.ConnMaxLifetime, connectionLifetime)
	// Check sends a pipeline, and must test the connections that carry the messages and not a separate pool.
	options.PipelinePoolSize = -1
	// Maintenance notifications, which only Redis Enterprise sends, are off because they would lengthen the timeouts.
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
}

// HoldsPassword reports whether a Redis URL must be kept secret. A malformed URL may hold a password anywhere.
func HoldsPassword(text string) bool {
	parsed, err := parseURL(text)
	return text != "" && (err != nil || parsed.Password != "" || parsed.sentinelPassword != "")
}

var (
	errMalformedURL = badURL("is malformed (percent-encode special characters in a password, such as %2F for /)")
	errNoHost       = badURL("names no host")
	errBadOption    = badURL("has an unknown or invalid option after the ?")
)

func badURL(problem string) error {
	return fmt.Errorf("the Redis URL in %s %s; its form is redis://[[user]:password@]host[:port][/database], or %s",
		setting, problem, sentinelForm)
}
