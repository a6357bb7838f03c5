package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

var errInterrupted = errors.New("interrupted")

// onSignals returns a context that ends on SIGINT, SIGTERM or SIGHUP. If the first signal is listed in gentle, it
// closes drain instead, to ask for a graceful stop, and only a second signal ends the context.
func onSignals(ctx context.Context, gentle ...os.Signal) (_ context.Context, drain <-chan struct{}, release func()) {
	ctx, stop := context.WithCancelCause(ctx)
	signals, draining := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// nohup makes the process ignore SIGHUP, and calling Notify would undo that.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Catch SIGPIPE, so that a closed pipe on stdout or stderr does not kill a process that has running tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for first := true; ctx.Err() == nil; first = false {
			select {
			case <-ctx.Done():
			case received := <-signals:
				if first && slices.Contains(gentle, received) {
					close(draining)
				} else {
					stop(errInterrupted)
				}
			}
		}
	}()
	return ctx, draining, func() {
		signal.Stop(signals)
		stop(nil)
	}
}

// interruptOn returns a context that also ends, as if by a signal, when drain is closed.
func interruptOn(ctx context.Context, drain <-chan struct{}) context.Context {
	ctx, stop := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-drain:
			stop(errInterrupted)
		case <-ctx.Done():
		}
	}()
	return ctx
}

// unlessInterrupted drops err if a signal ended ctx, so that stopping during start-up is a clean exit.
func unlessInterrupted(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	return err
}
