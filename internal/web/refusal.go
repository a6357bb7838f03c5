package web

import (
	"errors"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// refusalMessage returns what a refusal says, for a page that goes on without what was refused.
func refusalMessage(err error) (string, error) {
	if refusal, ok := errors.AsType[*ops.Error](err); ok {
		return refusal.Message, nil
	}
	return "", err
}

func unlessNotFound(err error) error {
	if ops.RefusalOf(err) == ops.NotFound {
		return nil
	}
	return err
}
