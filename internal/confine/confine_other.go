//go:build !linux

package confine

import (
	"errors"
	"os"
)

// Confiner exists on this system only so that its callers compile: New always fails.
type Confiner struct{}

func New([]string) (*Confiner, error) { return nil, errors.New("only Linux has Landlock") }

func (*Confiner) Close()                  {}
func (*Confiner) Hidden() []string        { return nil }
func (*Confiner) ClosedFolders() []string { return nil }
func (*Confiner) Closes(string) bool      { return false }
func (*Confiner) Restrict([]string) error { return errors.ErrUnsupported }

func OpenFolder(string) (*os.File, error) { return nil, errors.ErrUnsupported }
func OnSpareThread(f func())              { f() }
func HideProcess(string) error            { return nil }
func RestartToMount([]string)             {}
