package notify

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
)

func (d *delivery) prepareMail(ctx context.Context) (sendFunc, error) {
	server, err := d.mailServer()
	if err != nil {
		return nil, err
	}
	recipients, err := d.recipients()
	if err == nil {
		err = d.compose(ctx)
	}
	if err != nil {
		return nil, err
	}
	c := &d.content
	message := mail.Message{ID: c.id + "@tideway", From: d.From, To: d.notYetNotified(recipients), Subject: "[Tideway] " + c.summary, Text: c.mailText()}
	return func(ctx context.Context) error {
		err := server.Send(ctx, message)
		switch {
		case !mail.Refused(err):
			return err
		case sendToEach(ctx, server, message):
			return doneError{err}
		default:
			return refusedError{err}
		}
	}, nil
}

// sendToEach sends the mail to each recipient separately, so that one refused address does not keep it from the others.
// It reports whether anyone got the mail.
func sendToEach(ctx context.Context, server *mail.Server, message mail.Message) (sent bool) {
	addresses := mail.Addresses(message.To)
	for i := 0; len(addresses) > 1 && i < len(addresses); i++ {
		message.To = addresses[i : i+1]
		sent = server.Send(ctx, message) == nil || sent
	}
	return sent
}

// mailServer returns the configured server. Its errors are retried, since restarting the scheduler with the right
// setting fixes them.
func (c *Config) mailServer() (*mail.Server, error) {
	const from = "--smtp-from (TIDEWAY_SMTP_FROM)"
	switch {
	case c.SMTP == nil:
		return nil, fmt.Errorf("no mail server is set: give the scheduler --smtp (TIDEWAY_SMTP), as in %s", mail.URLForm)
	case strings.TrimSpace(c.From) == "":
		return nil, errors.New("mail has no sender: give the scheduler " + from)
	}
	return c.SMTP, mail.CheckAddresses(from, c.From)
}

func (d *delivery) recipients() ([]string, error) {
	value, err := evaluate(d, "email", d.rule.To, dag.Languages.Value)
	if err != nil {
		return nil, err
	}
	return texts(value)
}

// texts formats a value as text. A list is flattened, to one text for each element.
func texts(value dag.Value) (all []string, err error) {
	list, isList := value.([]dag.Value)
	if !isList {
		text, err := dag.FormatValue(value)
		return []string{text}, err
	}
	for _, element := range list {
		some, err := texts(element)
		if err != nil {
			return nil, err
		}
		all = append(all, some...)
	}
	return all, nil
}

func (c *content) mailText() string {
	paragraphs := []string{c.summary + ".", c.details()}
	if c.link != "" {
		paragraphs = append(paragraphs, c.link)
	}
	if c.log != "" {
		paragraphs = append(paragraphs, c.logHeading(), c.log)
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}
