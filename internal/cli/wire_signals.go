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

// onSignals returns a context that ends when the process is told to stop. If the first signal is one of gentle, it
// closes drain instead, and the second ends the context.
func onSignals(ctx context.Context, gentle ...os.Signal) (_ context.Context, drain <-chan struct{}, release func()) {
	ctx, stop := context.WithCancelCause(ctx)
	signals, draining := make(chan os.Signal, 2), make(chan struct{})
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	// Under nohup a hang-up is to be ignored.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A reader of the output that has gone must not end the process while it has tasks.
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

// unlessInterrupted makes a signal during start-up a clean stop.
func unlessInterrupted(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errInterrupted) {
		return nil
	}
	return err
}
