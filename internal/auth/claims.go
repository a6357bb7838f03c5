package auth

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/models"
)

// claims holds the facts, such as the email address and groups, that an OpenID provider sends about a user.
type claims map[string]any

const emailClaim = "email"

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// is reports whether a boolean claim has the wanted value. Some providers send booleans as strings.
func (c claims) is(name string, want bool) bool { return fmt.Sprint(c[name]) == fmt.Sprint(want) }

// complete fills in the claims that an ID token lacks, using the response of the provider's userinfo endpoint.
func (c claims) complete(userinfo claims) {
	// If userinfo has a different address, its email_verified says nothing about the address in the ID token.
	if c[emailClaim] != nil && !models.UserName(c.text(emailClaim)).Matches(models.UserName(userinfo.text(emailClaim))) {
		delete(userinfo, "email_verified")
	}
	for name, value := range userinfo {
		if c[name] == nil {
			c[name] = value
		}
	}
}

// addressVerified reports whether the provider vouches that the email claim is this user's address.
func (c claims) addressVerified() bool {
	if c["email_verified"] != nil {
		return c.is("email_verified", true)
	}
	// Microsoft Entra ID sends no email_verified, and its email claim can be any text. Trust the address if the claim
	// xms_edov is true, or if it is the sign-in name of a member of the tenant, since the tenant owns that domain.
	// Guests are not members, and are recognised by their idp claim.
	isMember := c.text("tid") != "" && strings.Contains(c.text("iss"), c.text("tid")) && c["idp"] == nil
	return c.is("xms_edov", true) || isMember && models.UserName(c.text(emailClaim)).Matches(models.UserName(c.text("preferred_username")))
}

func (o *OIDC) identityOf(subject string, c claims) (Identity, error) {
	identity := Identity{
		Provider: models.OIDCProvider, Name: models.UserName(c.text(o.UserClaim)).Folded(), Subject: o.Issuer + " " + subject, Email: c.text(emailClaim),
	}
	switch {
	case o.UserClaim != emailClaim || c.addressVerified():
	case c.is("email_verified", false):
		identity.trust = nameUnverified
	default:
		identity.trust = nameUnconfirmed
	}
	if identity.Name == "" {
		return identity, denyf("the sign-in provider sent no claim %q: check --oidc-user-claim and --oidc-scopes", o.UserClaim)
	}
	if elsewhere, _ := c["_claim_names"].(map[string]any); c[o.GroupsClaim] == nil && elsewhere[o.GroupsClaim] != nil {
		return identity, DeniedError("you are in more groups than the sign-in provider sends: ask an admin to have it send only the groups that are assigned to Tideway")
	}
	groups, isList := c[o.GroupsClaim].([]any)
	if !isList {
		groups = []any{c[o.GroupsClaim]}
	}
	for _, group := range groups {
		// Groups with invalid names are dropped, since no role can be granted to them.
		if name, _ := group.(string); CheckGroupName(name) == nil {
			identity.Groups = append(identity.Groups, models.GroupName(name))
		}
	}
	return identity, nil
}
