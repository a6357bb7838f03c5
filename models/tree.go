package models

import (
	"io/fs"
	"time"
)

// Tree is the set of files that an attempt gets a copy of. It never changes.
type Tree struct {
	Hash Hash `gorm:"primaryKey"`
	// Dir is the folder within the tree where tasks start; "." is its top.
	Dir       string
	Files     []TreeFile `gorm:"-"`
	CreatedAt time.Time
}

// TreeFile is a regular file or an empty folder of a Tree.
type TreeFile struct {
	Tree Hash `gorm:"primaryKey"`
	// Path is slash-separated and local to the tree.
	Path string `gorm:"primaryKey"`
	// Mode holds the permission bits, and fs.ModeDir for a folder.
	Mode fs.FileMode
	// Blob is empty for a folder.
	Blob Hash
}

// Blob is the content of a file.
type Blob struct {
	Hash      Hash `gorm:"primaryKey"`
	Content   []byte
	CreatedAt time.Time
}
