package auth

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

func TestRolesApplyToTheirProject(t *testing.T) {
	const read, write, admin, all = models.RoleRead, models.RoleWrite, models.RoleAdmin, models.AllProjects
	for name, c := range map[string]struct {
		grants         []models.Grant
		onSales, onAll bool
		projects       []models.ProjectName
	}{
		"no grant":             {nil, false, false, []models.ProjectName{}},
		"another role":         {[]models.Grant{{Role: write}}, false, false, []models.ProjectName{}},
		"another project":      {[]models.Grant{{Role: read, Project: "hr"}}, false, false, []models.ProjectName{"hr"}},
		"the project":          {[]models.Grant{{Role: read, Project: "sales"}}, true, false, []models.ProjectName{"sales"}},
		"admin of the project": {[]models.Grant{{Role: admin, Project: "sales"}}, true, false, []models.ProjectName{"sales"}},
		"all projects":         {[]models.Grant{{Role: read, Project: "hr"}, {Role: read}}, true, true, nil},
		"an operator":          {Operator("root").Grants, true, true, nil},
	} {
		actor := Actor{Grants: c.grants}
		assert.Equal(t, c.onSales, actor.Can(read, "sales"), name)
		assert.Equal(t, c.onAll, actor.Can(read, all), name)
		assert.Equal(t, c.projects, actor.Projects(read), name)
	}
}

func TestAnActorSaysHowTheySignedIn(t *testing.T) {
	for via, c := range map[string]struct {
		credential *models.Credential
		token      models.CredentialID
	}{
		"database":     {nil, 0},
		"session":      {&models.Credential{ID: 3, Kind: models.SessionCredential}, 0},
		"token 4 (ci)": {&models.Credential{ID: 4, Kind: models.TokenCredential, Name: "ci"}, 4},
	} {
		actor := Actor{Name: "ann", Credential: c.credential}
		assert.Equal(t, via, actor.Via())
		assert.Equal(t, c.token, actor.Token(), via)
		assert.Equal(t, c.credential != nil, actor.Is("ann"), "an operator is not the user of the same name")
		assert.False(t, actor.Is("bob"))
	}
}

func TestNamesOfUsersAndGroups(t *testing.T) {
	for name, valid := range map[string]struct{ user, group bool }{
		"ann":                     {true, true},
		"Zoë O'Neil":              {true, true},
		"auth0|a+b@example.com":   {true, true},
		"CN=R&D (EU),OU=Groups":   {false, true},
		strings.Repeat("a", 300):  {false, true},
		strings.Repeat("a", 1001): {},
		"":                        {},
		"../":                     {},
		" ann":                    {},
		"a\nb":                    {},
	} {
		assert.Equal(t, valid.user, CheckName(name) == nil, "%.30q as a user", name)
		assert.Equal(t, valid.group, CheckGroupName(name) == nil, "%.30q as a group", name)
	}
}
