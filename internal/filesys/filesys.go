// Package filesys finds and changes files, on this host or on HDFS through Hadoop's client.
//
// A Location is a path and a Pattern is a glob, on either System. The files of each system begin with its name. A new
// kind of storage implements System, and gets its scheme in Parse.
package filesys

import "context"

// System is Local or HDFS. Its methods take many paths at once, since Hadoop's client is slow to start.
type System interface {
	// Match lists what a pattern matches, in name order.
	Match(ctx context.Context, pattern Pattern, how Matching) ([]Location, error)
	IsFolder(ctx context.Context, at Location) (bool, error)
	Snapshot(ctx context.Context, paths []Location) (Snapshot, error)

	// Remove deletes each path with all that is below it. A missing path is no error.
	Remove(ctx context.Context, paths ...Location) error
	// Mkdir also makes the parents.
	Mkdir(ctx context.Context, at Location) error
	// Touch creates a missing file. Refresh creates nothing, and sets the modification time of paths to now.
	Touch(ctx context.Context, at Location) error
	Refresh(ctx context.Context, paths ...Location) error
	// Move moves the paths in from, which must all be on one system. If there are several, to must be a folder.
	Move(ctx context.Context, from []Location, to Location) error
	Chmod(ctx context.Context, mode uint32, recursive bool, paths ...Location) error
}

// each calls do for each item. It stops at the first error, or when ctx ends.
func each[T any](ctx context.Context, items []T, do func(T) error) error {
	for _, item := range items {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := do(item); err != nil {
			return err
		}
	}
	return nil
}
