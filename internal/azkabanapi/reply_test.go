package azkabanapi

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJSONIsLaidOutAsJacksonDoes(t *testing.T) {
	assert.Equal(t, "{ }", prettyJSON(object{}))
	//nolint:testifylint // The layout is what is tested.
	assert.Equal(t, `{
  "ids" : [ 1, 2 ],
  "nodes" : [ {
    "in" : [ ],
    "type" : null
  }, { } ],
  "text" : "<a>, \"{}\": [] \\"
}`, prettyJSON(object{"ids": []int{1, 2}, "nodes": []object{{"in": []int{}, "type": nil}, {}}, "text": `<a>, "{}": [] \`}))
}
