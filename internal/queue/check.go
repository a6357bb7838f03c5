package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/tideway-scheduler/tideway/internal/outage"
)

// The causes that Check gives. Anybody may see them, so they quote nothing from the URL or from Redis.
const (
	causeUnreachable = "Redis does not answer: check that it is running, and the address in " + setting
	causeLogin       = "Redis refuses the login: correct the user and password in " + setting
	causeReplica     = "Redis is a read-only replica: name the master or its Sentinels in " + setting
	causeCluster     = "Redis is one node of a Redis Cluster, which Tideway cannot use: name a single Redis or its Sentinels in " + setting
	causeFull        = "Redis is out of memory: raise its maxmemory, or delete other data from it"
	causeCannotSave  = "Redis refuses writes because it cannot save to its disk: free that disk, or turn saving off, which Tideway does not need"
	causeLoading     = "Redis is loading its data: wait until it has finished"
	causeNoReplicas  = "Redis refuses writes because too few replicas follow it: start them, or lower min-replicas-to-write"
	causeBusy        = "Redis is busy with another client's script: wait, or end the script with SCRIPT KILL"
	causeMaxClients  = "Redis has too many clients: raise its maxclients"
	causeForbidden   = "the Redis user may not run %s on the keys asynq:*: give it the ACL rules in docs/failover.md"
	causeTooOld      = "Redis lacks the command %s as Tideway needs it: use Redis 4.0 or later, and do not rename that command"
	causeOther       = "Redis refuses a command: see the log for its reply, and check " + setting
)

// slotProbes is the number of keys that Check reads to find out whether Redis serves every key. Cluster nodes share the
// keys by their hash, so it is very unlikely that one node of several has them all.
const slotProbes = 16

// Check runs every command that is needed to carry a message, on keys of its own and in one round trip. It logs when it
// begins to fail and when it passes again.
func (r *Redis) Check(ctx context.Context) error {
	err := r.probe(ctx)
	if err == nil {
		r.checks.Observe(nil)
		return nil
	}
	if !errors.Is(ctx.Err(), context.Canceled) {
		r.checks.Observe(err)
	}
	return err
}

func (r *Redis) probe(ctx context.Context) *outage.Error {
	ctx, cancel := context.WithTimeout(ctx, r.options.ReadTimeout)
	defer cancel()
	// No real queue has a name with a space.
	queue := r.prefix + "check "
	pipeline := r.client.Pipeline()
	for _, command := range deliveryCommands(queue) {
		pipeline.Do(ctx, command...)
	}
	for i := range slotProbes {
		pipeline.Exists(ctx, queueKey(queue+strconv.Itoa(i), "pending"))
	}
	commands, err := pipeline.Exec(ctx)
	for _, command := range commands {
		// Other processes check the same keys at the same time, so a key may be missing.
		if err := command.Err(); err != nil && !errors.Is(err, redis.Nil) && !redis.HasErrorPrefix(err, "NOSCRIPT") {
			return &outage.Error{Cause: causeOf(err, command.Name()), Err: err}
		}
	}
	if err != nil && !isRefusal(err) {
		return &outage.Error{Cause: causeUnreachable, Err: err}
	}
	return nil
}

// causeOf puts the error of a command into words.
func causeOf(err error, command string) string {
	switch {
	case !isRefusal(err):
		return causeUnreachable
	case isLoginRefused(err):
		return causeLogin
	default:
		return cmp.Or(serverFault(err, command), causeOther)
	}
}

// serverFault returns the cause of an error that shows a known fault of a running server, or else "".
func serverFault(err error, command string) string {
	_, moved := redis.IsMovedError(err)
	switch {
	case redis.IsReadOnlyError(err), redis.IsMasterDownError(err):
		return causeReplica
	case moved, redis.IsClusterDownError(err), redis.HasErrorPrefix(err, "SELECT is not allowed in cluster mode"):
		return causeCluster
	case redis.IsOOMError(err):
		return causeFull
	case redis.HasErrorPrefix(err, "MISCONF"):
		return causeCannotSave
	case redis.IsLoadingError(err):
		return causeLoading
	case redis.IsNoReplicasError(err):
		return causeNoReplicas
	case redis.HasErrorPrefix(err, "BUSY"):
		return causeBusy
	case redis.IsMaxClientsError(err):
		return causeMaxClients
	case redis.IsPermissionError(err):
		return fmt.Sprintf(causeForbidden, strings.ToUpper(command))
	case isUnknownCommand(err), redis.HasErrorPrefix(err, "wrong number of arguments"):
		return fmt.Sprintf(causeTooOld, strings.ToUpper(command))
	default:
		return ""
	}
}

// isRefusal reports whether an error is a server's reply, as opposed to a failure to get any reply.
func isRefusal(err error) bool { return errors.As(err, new(redis.Error)) }

func isLoginRefused(err error) bool {
	return redis.IsAuthError(err) || redis.HasErrorPrefix(err, "invalid password") // the reply before Redis 6
}

func isUnknownCommand(err error) bool { return redis.HasErrorPrefix(err, "unknown command") }
