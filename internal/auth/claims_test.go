package auth

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestHowFarAnAddressIsTrusted(t *testing.T) {
	const entra = "https://login.example/tenant/v2.0"
	for name, c := range map[string]struct {
		said claims
		want nameTrust
	}{
		"verified":                 {claims{"email_verified": true}, nameVerified},
		"verified, as a string":    {claims{"email_verified": "true"}, nameVerified},
		"not verified":             {claims{"email_verified": false, "xms_edov": true}, nameUnverified},
		"not stated":               {claims{"preferred_username": "ann@example.com"}, nameUnconfirmed},
		"Entra member":             {claims{"iss": entra, "tid": "tenant", "preferred_username": "Ann@example.com"}, nameVerified},
		"Entra, verified domain":   {claims{"iss": entra, "tid": "tenant", "xms_edov": true}, nameVerified},
		"Entra, typed address":     {claims{"iss": entra, "tid": "tenant", "preferred_username": "eve@example.com"}, nameUnconfirmed},
		"Entra guest":              {claims{"iss": entra, "tid": "tenant", "preferred_username": "ann@example.com", "idp": "other"}, nameUnconfirmed},
		"Entra, of another tenant": {claims{"iss": entra, "tid": "other", "preferred_username": "ann@example.com"}, nameUnconfirmed},
	} {
		c.said["email"] = "ann@example.com"
		assert.Equal(t, c.want, must((&OIDC{UserClaim: emailClaim}).identityOf("1", c.said))(t).trust, name)
	}
	named := must((&OIDC{UserClaim: "login"}).identityOf("1", claims{"login": "ann", "email_verified": false}))(t)
	assert.Equal(t, nameVerified, named.trust, "only an address needs verifying")
}

func TestTheNameAndGroupsComeFromTheirClaims(t *testing.T) {
	config := &OIDC{UserClaim: "login", GroupsClaim: "roles"}
	for name, c := range map[string]struct {
		said   claims
		groups []models.GroupName
		denied string
	}{
		"no groups":       {said: claims{"login": "ann"}},
		"one group":       {said: claims{"login": "ann", "roles": "staff"}, groups: []models.GroupName{"staff"}},
		"odd groups":      {said: claims{"login": "ann", "roles": []any{`CORP\Data #1`, 7, "", "/Vertrieb/Süd"}}, groups: []models.GroupName{`CORP\Data #1`, "/Vertrieb/Süd"}},
		"too many groups": {said: claims{"login": "ann", "_claim_names": map[string]any{"roles": "src1"}}, denied: "more groups than"},
		"no name":         {said: claims{"email": "ann@example.com"}, denied: `sent no claim "login"`},
	} {
		identity, err := config.identityOf("1", c.said)
		if assert.Equal(t, c.groups, identity.Groups, name); c.denied == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, c.denied, name)
		}
	}
}

func TestUserinfoVerifiesOnlyItsOwnAddress(t *testing.T) {
	for inToken, want := range map[any]bool{nil: true, "ANN@example.com": true, "boss@example.com": false} {
		said := claims{"email": inToken}
		said.complete(verified("ann@example.com"))
		assert.Equal(t, want, said.addressVerified(), inToken)
	}
}
