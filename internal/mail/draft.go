package mail

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// The author of a DAG controls a step's process through env, cwd and attach, so that process never gets the mail
// server's credentials. The step composes a draft, and the worker sends it. These variables are all that the worker
// tells the step.
const (
	// DraftVariable names the file for the draft. It is empty if the worker has no mail server.
	DraftVariable = "TIDEWAY_MAIL_DRAFT"
	// SenderVariable holds the default sender, which may be empty.
	SenderVariable = "TIDEWAY_SMTP_FROM"
)

// maxEnvelopeBytes bounds the part of a draft that is held in memory.
const maxEnvelopeBytes = 1 << 20

// envelope is the first line of a draft, in JSON. The rest is the message as it goes to the server.
type envelope struct {
	From string   `json:"from"`
	To   []string `json:"to"`
}

// Outbox is where a step leaves its mail for the worker.
type Outbox struct {
	// Sender is the worker's default sender, or "".
	Sender string
	path   string
}

// OpenOutbox returns the outbox that the worker has given to this process.
func OpenOutbox() (Outbox, error) {
	outbox := Outbox{Sender: os.Getenv(SenderVariable), path: os.Getenv(DraftVariable)}
	if outbox.path == "" {
		return outbox, fmt.Errorf("no mail server is set: give the worker TIDEWAY_SMTP, as in %s", URLForm)
	}
	return outbox, nil
}

// Put writes the draft of a message. The worker sends it if the step then succeeds.
func (o Outbox) Put(m Message) error {
	file, err := os.OpenFile(o.path, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	return errors.Join(m.writeDraft(buffered), buffered.Flush(), file.Close())
}

func (m Message) writeDraft(w io.Writer) error {
	message, err := m.compose()
	if err != nil {
		return err
	}
	// These two calls cannot fail, since compose has checked that there are a sender and a recipient.
	from, _ := message.GetSender(false)
	to, _ := message.GetRecipients()
	if err := json.NewEncoder(w).Encode(envelope{from, to}); err != nil {
		return err
	}
	_, err = message.WriteTo(w)
	return err
}

// readDraft returns the envelope of a draft, and a reader of its message.
func readDraft(draft io.Reader) (e envelope, message io.Reader, err error) {
	lines := bufio.NewReaderSize(draft, maxEnvelopeBytes)
	line, err := lines.ReadSlice('\n')
	if err != nil || json.Unmarshal(line, &e) != nil {
		return e, nil, errors.New("the step has left no mail that can be sent")
	}
	return e, lines, nil
}
