// Package filesys finds and changes files, on this host or through Hadoop's client.
package filesys

import "context"

// System is Local or HDFS. No path is a glob.
type System interface {
	Remove(ctx context.Context, at Location) error
	Mkdir(ctx context.Context, at Location) error
	Touch(ctx context.Context, at Location) error
	Move(ctx context.Context, from, to Location) error
	Chmod(ctx context.Context, at Location, mode uint32, recursive bool) error
}
