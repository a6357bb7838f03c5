package mail

import (
	"encoding/base64"
	"errors"
	"fmt"
	netmail "net/mail"
	"os"
	"slices"
	"strings"
	"unicode"

	gomail "github.com/wneessen/go-mail"
)

// The limits of one message. They are above what mail servers commonly take.
const (
	MaxAttachments     = 1000
	maxAttachmentBytes = 100 << 20
)

type Message struct {
	// ID is the Message-ID without its angle brackets, or "" for a random one.
	ID   string
	From string
	// Each element of To, Cc and Bcc is any number of addresses with commas between them.
	To, Cc, Bcc []string
	Subject     string
	// Text and HTML are alternatives; either may be empty.
	Text, HTML string
	// Attachments are paths of files.
	Attachments []string
}

func (m Message) compose() (*gomail.Msg, error) {
	message := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := m.setAddresses(message); err != nil {
		return nil, addressError{err}
	}
	if m.ID != "" {
		message.SetMessageIDWithValue(m.ID)
	}
	message.Subject(headerText(m.Subject))
	if m.Text == "" && m.HTML != "" {
		message.SetBodyString(gomail.TypeTextHTML, m.HTML)
	} else {
		message.SetBodyString(gomail.TypeTextPlain, m.Text)
		if m.HTML != "" {
			message.AddAlternativeString(gomail.TypeTextHTML, m.HTML)
		}
	}
	return message, m.attach(message)
}

func (m Message) setAddresses(message *gomail.Msg) error {
	sender, err := parseAddresses("from", []string{m.From})
	if err != nil {
		return err
	}
	if len(sender) != 1 {
		return fmt.Errorf("from has %d addresses: give one", len(sender))
	}
	message.SetAddrHeaderFromMailAddress(gomail.HeaderFrom, sender...)
	recipients := 0
	for header, texts := range map[gomail.AddrHeader][]string{gomail.HeaderTo: m.To, gomail.HeaderCc: m.Cc, gomail.HeaderBcc: m.Bcc} {
		addresses, err := parseAddresses(strings.ToLower(string(header)), texts)
		if err != nil {
			return err
		}
		if recipients += len(addresses); len(addresses) > 0 {
			message.SetAddrHeaderFromMailAddress(header, addresses...)
		}
	}
	if recipients == 0 {
		return errors.New("the mail has no recipient: give an address in to, cc or bcc")
	}
	return nil
}

type addressError struct{ error }

// CheckAddresses checks a comma-separated list of addresses. field is the name that the error gives the list.
func CheckAddresses(field, text string) error {
	_, err := parseAddresses(field, []string{text})
	return err
}

func parseAddresses(field string, texts []string) (addresses []*netmail.Address, err error) {
	for _, text := range texts {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		list, err := netmail.ParseAddressList(text)
		if err != nil || strings.ContainsAny(text, "\r\n") {
			return nil, fmt.Errorf("%s holds %.100q: write name@example.com or Name <name@example.com>, with commas between several", field, text)
		}
		addresses = append(addresses, list...)
	}
	return addresses, nil
}

// headerText turns text into one header line. The library encodes only text that is not ASCII, so this also encodes
// text that a mail client would mistake for an encoded word, and words that are too long to fold.
func headerText(text string) string {
	const longestWord, runesPerWord = 900, 11
	text = strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
	if !strings.Contains(text, "=?") && !slices.ContainsFunc(strings.Fields(text), func(word string) bool { return len(word) > longestWord }) {
		return text
	}
	var words []string
	for chunk := range slices.Chunk([]rune(text), runesPerWord) {
		words = append(words, "=?UTF-8?b?"+base64.StdEncoding.EncodeToString([]byte(string(chunk)))+"?=")
	}
	return strings.Join(words, " ")
}

func (m Message) attach(message *gomail.Msg) error {
	var total int64
	for _, path := range m.Attachments {
		// The library would silently leave out a missing file.
		size, err := readableSize(path)
		if err != nil {
			return fmt.Errorf("attach: %w", err)
		}
		if total += size; total > maxAttachmentBytes || len(m.Attachments) > MaxAttachments {
			return fmt.Errorf("a mail takes at most %d attachments and %d MiB: send a link instead", MaxAttachments, maxAttachmentBytes>>20)
		}
		message.AttachFile(path)
	}
	return nil
}

func readableSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, fmt.Errorf("%s is not a file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	return info.Size(), file.Close()
}

// Addresses splits comma-separated lists into single addresses. It skips a list that is not valid.
func Addresses(texts []string) (addresses []string) {
	for _, text := range texts {
		list, _ := parseAddresses("", []string{text})
		for _, address := range list {
			addresses = append(addresses, address.String())
		}
	}
	return addresses
}
