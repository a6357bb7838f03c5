package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/mail"
)

func (a *action) describeEmail() []string {
	words := []string{"email"}
	for _, e := range a.Body.Children {
		words = append(words, "--"+e.Name, e.Text)
	}
	return words
}

// CodeNotSent is the error code of an email action whose mail the server did not accept.
const CodeNotSent job.ErrorCode = "EM007"

// sendEmail leaves the mail in the outbox, from which the worker sends it.
func (a *action) sendEmail(ctx context.Context, log io.Writer) error {
	list := func(name string) []string { return java.SplitList(a.Body.TextOf(name)) }
	message := mail.Message{To: list("to"), Cc: list("cc"), Bcc: list("bcc"), Subject: a.Body.TextOf("subject"), Text: a.Body.TextOf("body")}
	if strings.HasPrefix(strings.ToLower(a.Body.TextOf("content_type")), "text/html") {
		message.Text, message.HTML = "", message.Text
	}
	if message.To == nil {
		return job.Errorf("EM001", "<to> is empty: give an address")
	}
	for _, name := range []string{"to", "cc", "bcc"} {
		for _, address := range list(name) {
			if err := mail.CheckAddresses("it", address); err != nil {
				return withCode("EM004", name, err)
			}
		}
	}
	outbox, err := mail.OpenOutbox()
	if err != nil {
		return withCode("EM006", "email", err)
	}
	if message.From = outbox.Sender; strings.TrimSpace(message.From) == "" {
		return withCode("EM002", "email", errors.New("the mail has no sender: give the worker TIDEWAY_SMTP_FROM"))
	}
	if err := mail.CheckAddresses(mail.SenderVariable, message.From); err != nil {
		return withCode("EM002", "email", err)
	}
	if err := a.makeScratch(); err != nil {
		return err
	}
	defer a.removeScratch(ctx)
	for _, uri := range list("attachment") {
		path, err := a.fetchAttachment(ctx, uri)
		if err != nil {
			return withCode("EM008", "attachment", err)
		}
		message.Attachments = append(message.Attachments, path)
	}
	if err := outbox.Put(message); err != nil {
		return withCode(CodeNotSent, "email", err)
	}
	fmt.Fprintf(log, "tideway: composed %q for %s\n", message.Subject, strings.Join(slices.Concat(message.To, message.Cc, message.Bcc), ", "))
	return nil
}

func (a *action) fetchAttachment(ctx context.Context, uri string) (string, error) {
	resolved, err := a.Files.DataPath(uri)
	if err != nil {
		return "", err
	}
	paths, err := files.Fetch(ctx, a.scratch, resolved)
	if err != nil {
		return "", fmt.Errorf("%w: name a file that exists when the mail is sent", err)
	}
	if info, err := os.Stat(paths[0]); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder: name a file in it", resolved)
	}
	return paths[0], nil
}
