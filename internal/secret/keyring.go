package secret

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// Keyring holds the keys that seal values on their way between tasks. It does no I/O.
//
// Each key is derived from one of the Keys that encrypt secrets, and has the same id. A rotation stores the old derived
// keys in the database, encrypted like secrets. It could not encrypt every sealed value anew, since some are in a
// worker's journal or a scheduler's memory.
type Keyring struct {
	// The first of keys encrypts, and any of them decrypts.
	keys []valueKey
	// fault says why the keys could not be read. It is reported only when a key is needed.
	fault  error
	origin string
}

// valueKey holds the key for the cipher, followed by the key from which nonces are made.
type valueKey struct {
	id    string
	bytes []byte
}

// Keyring returns the keys for sealed values. It derives one from each key of k, and adds the old keys that `secrets
// rotate` has stored in the retired rows, if k can decrypt them.
func (k Keys) Keyring(retired []models.Secret) Keyring {
	own, err := k.load()
	ring := Keyring{fault: err, origin: k.origin()}
	for _, key := range own {
		derived, _ := hkdf.Key(sha256.New, key.bytes, nil, "values", 2*keySize) // It fails only for a far greater length.
		ring.keys = append(ring.keys, valueKey{key.id, derived})
	}
	for i := range retired {
		if derived, err := k.Open(&retired[i]); err == nil && ring.find(retired[i].Name) < 0 {
			ring.keys = append(ring.keys, valueKey{retired[i].Name, []byte(derived)})
		}
	}
	return ring
}

// Retire returns the rows to store in a rotation: every old key of sealed values, including those in the rows of earlier
// rotations, encrypted with the first key.
func (k Keys) Retire(earlier []models.Secret) (rows []models.Secret, err error) {
	ring := k.Keyring(earlier)
	for i, key := range ring.keys {
		// A key may have been given twice.
		if i == 0 || ring.find(key.id) < i {
			continue
		}
		row := models.Secret{Project: models.RetiredKeys, Name: key.id}
		if err := k.Seal(&row, string(key.bytes)); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, ring.fault
}

func (r *Keyring) find(id string) int {
	return slices.IndexFunc(r.keys, func(key valueKey) bool { return key.id == id })
}

func (k valueKey) cipher() cipher.AEAD {
	// Neither can fail for a key of this size.
	block, _ := aes.NewCipher(k.bytes[:keySize])
	gcm, _ := cipher.NewGCM(block)
	return gcm
}

// encrypt takes its nonce from the content, so the same value always has the same seal. Objects whose
// keys are sealed can then be merged, and the planner's results depend on its input alone.
func (r *Keyring) encrypt(content []byte, owner models.DagID) (string, error) {
	if len(r.keys) == 0 {
		return "", cmp.Or(r.fault, keyErrorf("a value holds a secret, and this process has no key to encrypt it with: give it %s", r.origin))
	}
	key := r.keys[0]
	gcm, digest := key.cipher(), hmac.New(sha256.New, key.bytes[keySize:])
	digest.Write([]byte(owner + "\x00"))
	digest.Write(content)
	nonce := digest.Sum(nil)[:gcm.NonceSize()]
	return key.id + ":" + base64.RawURLEncoding.EncodeToString(gcm.Seal(slices.Clone(nonce), nonce, content, []byte(owner))), nil
}

func (r *Keyring) decrypt(seal string, owner models.DagID) ([]byte, error) {
	id, encoded, _ := strings.Cut(seal, ":")
	at := r.find(id)
	if at < 0 {
		return nil, cmp.Or(r.fault, keyErrorf("a value holds a secret and is encrypted with key %s, which this process lacks: "+
			"add it to %s on every scheduler and worker", id, r.origin))
	}
	gcm := r.keys[at].cipher()
	if sealed, err := base64.RawURLEncoding.DecodeString(encoded); err == nil && len(sealed) > gcm.NonceSize() {
		if content, err := gcm.Open(nil, sealed[:gcm.NonceSize()], sealed[gcm.NonceSize():], []byte(owner)); err == nil {
			return content, nil
		}
	}
	return nil, KeyError("a value that holds a secret was altered, or is another DAG's: clear the task that made it")
}
