package models

// JSON is a JSON document kept as text. The empty value stands for an empty object.
type JSON string

func (j JSON) MarshalJSON() ([]byte, error) {
	if j == "" {
		return []byte("{}"), nil
	}
	return []byte(j), nil
}

func (j *JSON) UnmarshalJSON(document []byte) error {
	*j = JSON(document)
	return nil
}
