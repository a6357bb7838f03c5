package secret

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Sealer is a dag.Sealer. It seals the values in which its Masker finds a secret. When it opens a value, it adds the
// secrets in the value to the Masker.
type Sealer struct {
	Keyring *Keyring
	*Masker
	// Dag owns the values. A sealed value opens only for its own DAG, so a copy is of no use to another.
	Dag models.DagID
}

// For returns the Sealer of another DAG, which shares what this one knows of secrets.
func (v Sealer) For(id models.DagID) dag.Sealer {
	v.Dag = id
	return v
}

// Seal returns a document as it is to be stored.
func (v Sealer) Seal(document models.JSON) (models.JSON, error) {
	if document == "" || len(v.known()) == 0 && !dag.IsSealed(document) {
		return document, nil
	}
	return rewrite(document, v.seal)
}

// Open returns a stored document with its true values.
func (v Sealer) Open(document models.JSON) (models.JSON, error) {
	if !dag.IsSealed(document) {
		return document, nil
	}
	return rewrite(document, v.open)
}

// seal encrypts a value together with the secrets in it, so that open can mask them again. A value that already looks
// sealed is sealed again, or a task could output a copied seal and have it decrypted.
func (v Sealer) seal(value dag.Value) (dag.Value, error) {
	text, err := dag.FormatValue(value)
	masked := v.Text(text)
	if err != nil || masked == text && sealOf(value) == "" {
		return value, err
	}
	content := []dag.Value{value}
	for _, secret := range v.secretsIn(text) {
		content = append(content, secret)
	}
	encoded, err := dag.EncodeOutputs(content)
	if err != nil {
		return nil, err
	}
	seal, err := v.Keyring.encrypt([]byte(encoded), v.Dag)
	return masked + dag.SealMark + seal, err
}

func (v Sealer) open(value dag.Value) (dag.Value, error) {
	seal := sealOf(value)
	if seal == "" {
		return value, nil
	}
	encoded, err := v.Keyring.decrypt(seal, v.Dag)
	if err != nil {
		return nil, err
	}
	decoded, err := dag.DecodeValue(models.JSON(encoded))
	if err != nil {
		return nil, err
	}
	// The type assertions are safe, since authenticated decryption proves that seal wrote this content.
	content := decoded.([]dag.Value)
	for _, secret := range content[1:] {
		v.Add(secret.(string))
	}
	return content[0], nil
}

// sealOf returns what follows the mark of a sealed value, or "" for any other.
func sealOf(value dag.Value) string {
	text, _ := value.(string)
	at := strings.LastIndex(text, dag.SealMark)
	if at < 0 || dag.Masked(models.JSON(`"`+text[at:]+`"`)) != `""` {
		return ""
	}
	return text[at+len(dag.SealMark):]
}

// rewrite passes each string, number and key of a document through change.
func rewrite(document models.JSON, change func(dag.Value) (dag.Value, error)) (models.JSON, error) {
	value, err := dag.DecodeValue(document)
	if err == nil {
		value, err = rewriteValue(value, change)
	}
	if err != nil {
		return "", err
	}
	return dag.EncodeOutputs(value)
}

func rewriteValue(value dag.Value, change func(dag.Value) (dag.Value, error)) (_ dag.Value, err error) {
	switch v := value.(type) {
	case nil, bool:
		return value, nil
	case []dag.Value:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = rewriteValue(v[i], change)
		}
		return v, err
	case dag.Values:
		changed := make(dag.Values, len(v))
		for key, member := range v {
			changedKey, err := change(key)
			name, _ := dag.FormatValue(changedKey) // An object's key is a string, which always formats.
			if err == nil {
				changed[name], err = rewriteValue(member, change)
			}
			if err != nil {
				return nil, err
			}
		}
		return changed, nil
	default:
		return change(value)
	}
}
