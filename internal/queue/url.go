package queue

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

const setting = "--redis or TIDEWAY_REDIS"

// parseURL returns the client options for a Redis URL. Its errors quote nothing, neither the URL nor a parser's
// complaint: in a malformed URL any part may be the password.
func parseURL(text string) (*redis.Options, error) {
	text = strings.TrimSpace(text)
	if lower := strings.ToLower(text); !strings.HasPrefix(lower, "redis://") && !strings.HasPrefix(lower, "rediss://") {
		return nil, badURL("must start with redis:// or rediss://")
	}
	u, err := url.Parse(text)
	// An unescaped / ? or # in a password can leave a valid URL whose host and port are made of the credentials.
	if err != nil || strings.Contains(text, "#") || strings.Contains(u.Path+u.RawQuery, "@") {
		return nil, badURL("is malformed (percent-encode special characters in a password, such as %2F for /)")
	}
	if u.Hostname() == "" {
		return nil, badURL("names no host")
	}
	options, err := redis.ParseURL(text)
	if err != nil {
		u.RawQuery = ""
		if _, err := redis.ParseURL(u.String()); err != nil {
			return nil, badURL("has a path that is not a database number")
		}
		return nil, badURL("has an unknown or invalid option after the ?")
	}

	// Fail fast: the scheduler and the receivers try again by themselves.
	options.DialTimeout = cmp.Or(options.DialTimeout, answerTimeout)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, answerTimeout)
	options.DialerRetries = cmp.Or(options.DialerRetries, 1)
	options.MaxRetries = cmp.Or(options.MaxRetries, -1) // none
	options.ContextTimeoutEnabled = true
	// Maintenance notifications, which only Redis Enterprise sends, are off because they would lengthen the timeouts.
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return options, nil
}

func badURL(problem string) error {
	return fmt.Errorf("the Redis URL in %s %s; its form is redis://[[user]:password@]host[:port][/database]", setting, problem)
}
