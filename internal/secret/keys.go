// Package secret encrypts secrets for the database, hands them to the templates that name them, masks them in what
// people see, and seals (encrypts) the outputs and parameters that carry them from one task to another.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/gofrs/flock"

	"github.com/tideway-scheduler/tideway/models"
)

const keySize = 32

// KeyError says that a process lacks the key for what it was asked to do, and how to give it one.
type KeyError string

func (e KeyError) Error() string { return string(e) }

func keyErrorf(format string, args ...any) error { return KeyError(fmt.Sprintf(format, args...)) }

// Keys says where the keys are. The first key encrypts, and any key decrypts. The zero value has none.
type Keys struct {
	// Text holds keys with commas or white space between them. If it is set, File is ignored.
	Text string
	// File names a file of keys, written as in Text. It is read at each use, so that a rotation needs no restart.
	File string
	// Own is set if Tideway manages File itself, and so may create it and add keys to it.
	Own bool
}

func NewKey() string {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // It never fails.
	return base64.StdEncoding.EncodeToString(key)
}

type key struct {
	id    string
	bytes []byte
	cipher.AEAD
}

// Check returns what is wrong with the keys that were given. Having no key is not an error.
func (k Keys) Check() error {
	_, err := k.load()
	return err
}

// Texts returns the keys as they are written.
func (k Keys) Texts() ([]string, error) {
	text := k.Text
	if text == "" && k.File != "" {
		content, err := os.ReadFile(k.File)
		if err != nil && (!k.Own || !errors.Is(err, fs.ErrNotExist)) {
			return nil, keyErrorf("cannot read the secret key: %v; check --secret-key-file (TIDEWAY_SECRET_KEY_FILE)", err)
		}
		text = string(content)
	}
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == '\uFEFF' || unicode.IsSpace(r) }), nil
}

func (k Keys) load() ([]key, error) {
	texts, err := k.Texts()
	if err != nil {
		return nil, err
	}
	keys := make([]key, len(texts))
	for i, text := range texts {
		raw, err := base64.StdEncoding.DecodeString(text)
		if err != nil || len(raw) != keySize {
			return nil, keyErrorf("key %d of %s is not %d bytes in base64: make one with `tideway secrets keygen`", i+1, k.origin(), keySize)
		}
		// Neither can fail for a key of this size.
		block, _ := aes.NewCipher(raw)
		keys[i].AEAD, _ = cipher.NewGCMWithRandomNonce(block)
		keys[i].id, keys[i].bytes = string(models.HashOf(raw)[:8]), raw
	}
	return keys, nil
}

func (k Keys) origin() string {
	if k.Text == "" && k.File != "" {
		return k.File
	}
	return "--secret-key (TIDEWAY_SECRET_KEY)"
}

// Renew puts a new key first in the file, if Own is set. The old keys stay, so that backups can still be decrypted.
func (k Keys) Renew() error {
	if !k.Own || k.Text != "" {
		return nil
	}
	lock := flock.New(k.File + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	texts, err := k.Texts()
	if err != nil {
		return err
	}
	// The key must be on disk before anything is encrypted with it.
	file, err := os.OpenFile(k.File+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.Join(slices.Insert(texts, 0, NewKey()), "\n"))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), k.File); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(k.File))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// binding is authenticated together with a secret, so that its ciphertext does not decrypt if copied to another row.
func binding(row *models.Secret) []byte { return []byte(string(row.Project) + "\x00" + row.Name) }

// Seal encrypts value with the first key, and puts the result in row.
func (k Keys) Seal(row *models.Secret, value string) error {
	keys, err := k.load()
	if err == nil && len(keys) == 0 {
		if err = k.Renew(); err == nil {
			keys, err = k.load()
		}
	}
	switch {
	case err != nil:
		return err
	case len(keys) == 0:
		return KeyError("there is no key to encrypt secrets with: make one with `tideway secrets keygen`, " +
			"and give it to every server, scheduler and worker as --secret-key (TIDEWAY_SECRET_KEY)")
	}
	row.KeyID, row.Sealed = keys[0].id, keys[0].Seal(nil, nil, []byte(value), binding(row))
	return nil
}

// Open returns the value of a row.
func (k Keys) Open(row *models.Secret) (string, error) {
	keys, err := k.load()
	if err != nil {
		return "", err
	}
	at := slices.IndexFunc(keys, func(key key) bool { return key.id == row.KeyID })
	if at < 0 {
		return "", keyErrorf("secret %s is encrypted with key %s, which this process lacks: add it to %s, or set the secret again", row.Name, row.KeyID, k.origin())
	}
	value, err := keys[at].Open(nil, nil, row.Sealed, binding(row))
	if err != nil {
		return "", keyErrorf("secret %s was altered in the database: set it again", row.Name)
	}
	return string(value), nil
}
