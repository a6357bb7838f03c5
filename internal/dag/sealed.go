package dag

import (
	"regexp"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/models"
)

// Outputs, items and the parameters of a sub-DAG may hold a secret. Each string, number or key that holds one is stored
// sealed, which is a string of its masked text, SealMark, the id of the encryption key, a colon, and the encrypted
// value in base64. The document keeps its shape, so it can be copied, merged and shown without the key.

// SealMark stands between the masked text of a sealed value and its encrypted form.
const SealMark = "$sealed:"

// seals matches every encrypted suffix at the end of a JSON string, so that removing a match never exposes another.
var seals = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:` + regexp.QuoteMeta(SealMark) + `[0-9a-f]{8}:[\w-]+)+"`)
})

// IsSealed reports whether any value of a stored document is sealed.
func IsSealed(document models.JSON) bool {
	return strings.Contains(string(document), SealMark) && seals().MatchString(string(document))
}

// Masked returns a stored document as people may see it.
func Masked(document models.JSON) models.JSON {
	if !IsSealed(document) {
		return document
	}
	return models.JSON(seals().ReplaceAllString(string(document), `"`))
}

// Opener decrypts the sealed values of stored documents, for expressions to read.
type Opener interface {
	// Open returns a document with no sealed value in it.
	Open(document models.JSON) (models.JSON, error)
}

// OpenValue decodes a stored document.
func OpenValue(opener Opener, document models.JSON) (Value, error) {
	opened, err := opener.Open(document)
	if err != nil {
		return nil, err
	}
	return DecodeValue(opened)
}

// OpenValues decodes a stored object.
func OpenValues(opener Opener, document models.JSON) (Values, error) {
	opened, err := opener.Open(document)
	if err != nil {
		return nil, err
	}
	return DecodeValues(opened)
}

// Sealer opens the documents of one run. It remembers the secrets in them, so that it can seal or mask each secret
// wherever it turns up again.
type Sealer interface {
	Opener
	// Seal returns a document as it is to be stored, with the remembered secrets sealed.
	Seal(document models.JSON) (models.JSON, error)
	// Message returns a text with the remembered secrets masked.
	Message(text string) string
	// For returns the sealer for the documents of another DAG. Both sealers remember the same secrets.
	For(id models.DagID) Sealer
}

// MaskingSealer is the Sealer for code that only shows what would happen. It has no key, so Open gives masked values, and
// there is never a secret to seal or mask.
type MaskingSealer struct{}

func (MaskingSealer) Open(document models.JSON) (models.JSON, error) { return Masked(document), nil }

func (MaskingSealer) Seal(document models.JSON) (models.JSON, error) { return document, nil }

func (v MaskingSealer) For(models.DagID) Sealer { return v }

func (MaskingSealer) Message(text string) string { return text }
