package action

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/fault"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
)

var (
	octalMode    = regexp.MustCompile(`^[0-7]{3}$`)
	symbolicMode = regexp.MustCompile(`^[-dl][-r][-w][-x][-r][-w][-x][-r][-w][-xtT]$`)
)

func (o *operation) chmod(ctx context.Context) error {
	mode, err := ParseMode(o.Attrs["permissions"])
	if err != nil {
		return err
	}
	entries, recursive, err := o.reach(ctx)
	if err != nil {
		return err
	}
	return files.Chmod(ctx, entries, mode, recursive)
}

func (o *operation) chgrp(ctx context.Context) error {
	entries, recursive, err := o.reach(ctx)
	if err != nil {
		return err
	}
	return files.Chgrp(ctx, entries, o.Attrs["group"], recursive)
}

// reach returns what a chmod or a chgrp changes. Children come first, as their folder may be about to close.
func (o *operation) reach(ctx context.Context) (entries []files.Entry, recursive bool, err error) {
	matches, err := o.place.Glob(ctx)
	if err != nil {
		return nil, false, err
	}
	if len(matches) == 0 {
		return nil, false, fault.New("FS009", "<%s>: nothing matches %s: correct path", o.Name, o.place)
	}
	recursive = o.isOn("dir-files") && o.Child("recursive") != nil
	for _, match := range matches {
		var children []files.Entry
		if recursive {
			err = match.CheckExpendable()
		} else if match.IsDir && o.isOn("dir-files") {
			children, err = match.Children(ctx)
		}
		if err != nil {
			return nil, false, err
		}
		entries = append(append(entries, slices.DeleteFunc(children, files.Entry.IsLink)...), match)
	}
	return entries, recursive, nil
}

// ParseMode reads the permissions of a <chmod>.
func ParseMode(text string) (mode uint32, err error) {
	const sticky = 0o1000
	switch {
	case octalMode.MatchString(text):
		digits, _ := strconv.ParseUint(text, 8, 32)
		return uint32(digits), nil
	case !symbolicMode.MatchString(text):
		return 0, fault.New("FS010", "<chmod>: permissions is %.20q: write it as 750 or as -rwxr-x---", text)
	}
	for _, c := range text[1:] {
		if mode <<= 1; c != '-' && c != 'T' {
			mode |= 1
		}
	}
	if strings.ContainsAny(text, "tT") {
		mode |= sticky
	}
	return mode, nil
}
