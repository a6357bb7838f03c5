package ops

import (
	"context"
)

// Ready returns why the database cannot be used, or nil. Anyone may ask.
func (o Cluster) Ready(ctx context.Context) error {
	schema, err := o.store.Schema(ctx)
	// A process that runs goes on working while others are upgraded around it.
	if err != nil || schema.Have > schema.Want {
		return err
	}
	return schema.Check()
}
