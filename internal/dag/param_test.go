package dag

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

var withParams = &DAG{ID: "d", Params: []Param{
	{Name: "region", Type: StringParam, Default: `"eu"`, Enum: []models.JSON{`"eu"`, `"us"`}},
	{Name: "id", Type: IntegerParam},
	{Name: "ticket", Type: StringParam, Default: `"OPS-1"`, Pattern: "^OPS-"},
	{Name: "list", Type: ArrayParam, Default: "[]"},
}}

func TestTextIsReadAsTheParametersType(t *testing.T) {
	params, err := withParams.ResolveParams(Values{"id": "9007199254740993", "list": `["<a>", 1.5]`})
	require.NoError(t, err)
	values, err := DecodeValues(params)
	require.NoError(t, err)
	assert.Equal(t, Values{"id": 9007199254740993, "list": []Value{"<a>", 1.5}, "region": "eu", "ticket": "OPS-1"}, values)
}

func TestEveryWrongParameterIsNamed(t *testing.T) {
	_, err := withParams.ResolveParams(Values{"region": "asia", "ticket": "7", "list": "a,b", "regoin": "eu"})
	assert.EqualError(t, err, `parameter region must be one of "eu", "us", not the text "asia"
parameter id has no default: give it a whole number
parameter ticket must match ^OPS-, which the text "7" does not
parameter list must be a JSON list, not the text "a,b"
DAG d has no parameter "regoin": did you mean "region"?`)
}
