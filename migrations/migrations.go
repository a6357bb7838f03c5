// Package migrations holds the versioned SQL of the metadata database, in one folder per dialect.
// A released migration is never edited. A number that has no file here belongs to a migration that is written in Go,
// in internal/store/migrate.go.
package migrations

import "embed"

// Files has the folders postgres and sqlite, in the format of pressly/goose.
//
//go:embed postgres sqlite
var Files embed.FS
