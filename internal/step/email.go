package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/mail"
)

// sendEmail leaves the mail in the outbox, from which the worker sends it.
func (j *job) sendEmail(ctx context.Context) error {
	outbox, err := mail.OpenOutbox()
	if err != nil {
		return err
	}
	message := mail.Message{
		From: cmp.Or(strings.TrimSpace(j.input.Text("from")), outbox.Sender),
		To:   j.input.Texts("to"), Cc: j.input.Texts("cc"), Bcc: j.input.Texts("bcc"),
		Subject: j.input.Text("subject"), Text: j.input.Text("body"), HTML: j.input.Text("html"),
	}
	if message.From == "" {
		return errors.New(`the mail has no sender: add "from", or give the worker TIDEWAY_SMTP_FROM`)
	}
	for _, pattern := range j.input.Texts("attach") {
		files, err := attachments(ctx, pattern)
		if err != nil {
			return fmt.Errorf("attach: %w", err)
		}
		for _, file := range files {
			if !slices.Contains(message.Attachments, file) {
				message.Attachments = append(message.Attachments, file)
			}
		}
	}
	if err := outbox.Put(message); err != nil {
		return err
	}
	j.logf("composed %q with %s for %s", message.Subject, dag.Count(len(message.Attachments), "attachment"),
		strings.Join(slices.Concat(message.To, message.Cc, message.Bcc), ", "))
	return nil
}

func attachments(ctx context.Context, text string) (files []string, err error) {
	pattern, err := filesys.ParsePattern(text)
	if err != nil {
		return nil, err
	}
	if pattern.Name().OnHDFS() {
		return nil, fmt.Errorf("%s is on HDFS: give a local path", pattern)
	}
	matches, err := filesys.Local{}.Match(ctx, pattern, filesys.Matching{Limit: mail.MaxAttachments, FollowLinks: true})
	if err != nil {
		return nil, err
	}
	if len(matches) > mail.MaxAttachments {
		return nil, fmt.Errorf("%s has more than %d matches: attach an archive of them", pattern, mail.MaxAttachments)
	}
	for _, match := range matches {
		if info, err := os.Stat(match.Path); err != nil || !info.IsDir() {
			files = append(files, match.Path)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no file matches %s: correct the path, and for the files in a folder write FOLDER/*", pattern)
	}
	return files, nil
}
