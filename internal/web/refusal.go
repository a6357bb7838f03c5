package web

import (
	"errors"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

// refusalMessage separates a refusal, which a page shows in place of one of its parts, from any other error.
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
