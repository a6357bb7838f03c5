package secret

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

func sealerOf(keys string, retired []models.Secret, secrets ...string) Sealer {
	return Sealer{new(Keys{Text: keys}.Keyring(retired)), maskerOf(secrets...), "sales.daily"}
}

func TestASealedDocumentIsShownMaskedAndOpensWhole(t *testing.T) {
	const document = `{"k":["x a\"b\\c",123456,12,true,null,"c2FsZXM="],"sales_rows":9007199254740993,"table":"sales_2026"}`
	key := NewKey()
	sealed, err := sealerOf(key, nil, `a"b\c`, "123456", "true", "sales", "unused").Seal(document)
	require.NoError(t, err)
	assert.NotContains(t, sealed, "sales")
	assert.JSONEq(t, `{"k":["x ***","***",12,true,null,"***="],"***_rows":9007199254740993,"table":"***_2026"}`, string(dag.Masked(sealed)))

	reader := sealerOf(key, nil)
	opened, err := reader.Open(sealed)
	require.NoError(t, err)
	assert.JSONEq(t, document, string(opened))
	assert.Contains(t, opened, "9007199254740993")
	assert.Equal(t, "*** unused", reader.Text("sales unused"), "the reader learns the secrets that it was given, and no other")

	again, err := reader.Seal(opened)
	require.NoError(t, err)
	assert.Equal(t, sealed, again)
}

func TestSealingKeepsThePointOfAFloat(t *testing.T) {
	sealer := sealerOf(NewKey(), nil, "sales")
	sealed, err := sealer.Seal(`{"rate":2.0,"table":"sales"}`)
	require.NoError(t, err)
	opened, err := sealer.Open(sealed)
	require.NoError(t, err)
	assert.Contains(t, opened, `"rate":2.0`)
}

func TestASealIsNotOpenedForWhoeverPassesItOn(t *testing.T) {
	key := NewKey()
	found, err := sealerOf(key, nil, "sales").Seal(`"sales"`)
	require.NoError(t, err)
	stored, err := sealerOf(key, nil).Seal(found)
	require.NoError(t, err)
	opened, err := sealerOf(key, nil).Open(stored)
	require.NoError(t, err)
	assert.Equal(t, found, opened)
}

func TestASealOpensOnlyForItsOwnDag(t *testing.T) {
	sealer := sealerOf(NewKey(), nil, "sales")
	sealed, err := sealer.Seal(`"sales"`)
	require.NoError(t, err)
	_, err = sealer.For("hr.daily").Open(sealed)
	assert.ErrorContains(t, err, "is another DAG's")
}

func TestMaskingUncoversNoSeal(t *testing.T) {
	sealed, err := sealerOf(NewKey(), nil, "sales").Seal(`"sales"`)
	require.NoError(t, err)
	assert.EqualValues(t, `"***"`, dag.Masked(sealed[:len(sealed)-1]+dag.SealMark+`00000000:a"`))
}

func TestWithoutTheKeyThereIsNoValue(t *testing.T) {
	key := NewKey()
	sealed, err := sealerOf(key, nil, "sales").Seal(`["sales"]`)
	require.NoError(t, err)
	_, err = sealerOf(NewKey(), nil).Open(sealed)
	assert.ErrorContains(t, err, "which this process lacks: add it to --secret-key")
	_, err = sealerOf(key, nil).Open(models.JSON(strings.Replace(string(sealed), `"]`, `AAAA"]`, 1)))
	assert.ErrorContains(t, err, "was altered")

	keyless := sealerOf("", nil, "sales")
	_, err = keyless.Seal(`["sales"]`)
	assert.ErrorContains(t, err, "has no key to encrypt it with")
	plain, err := keyless.Seal(`["stock"]`)
	require.NoError(t, err)
	assert.EqualValues(t, `["stock"]`, plain)
}

func TestSealedValuesOutlastRotations(t *testing.T) {
	first, second, third := NewKey(), NewKey(), NewKey()
	sealed, err := sealerOf(first, nil, "sales").Seal(`"sales"`)
	require.NoError(t, err)
	retired, err := Keys{Text: second + "," + first + "," + first}.Retire(nil)
	require.NoError(t, err)
	retired, err = Keys{Text: third + "," + second}.Retire(retired)
	require.NoError(t, err)
	require.Len(t, retired, 2)

	opened, err := sealerOf(third, retired).Open(sealed)
	require.NoError(t, err)
	assert.EqualValues(t, `"sales"`, opened)
	_, err = sealerOf(second, retired).Open(sealed)
	assert.Error(t, err, "a key that was dropped opens nothing but its own values")
}
