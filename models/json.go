package models

// JSON is a JSON document kept as text. The empty value stands for an empty object.
type JSON string

// MarshalJSON returns the document itself.
func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("{}"), nil
	}
	return []byte(j), nil
}

// UnmarshalJSON keeps the document as it is.
func (j *JSON) UnmarshalJSON(document []byte) error {
	*j = JSON(document)
	return nil
}
