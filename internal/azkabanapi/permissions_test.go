package azkabanapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/models"
)

// permit adds or changes a permission. A name that begins with @ is a group's.
func (c client) permit(call, name, permissions string) answer {
	name, isGroup := strings.CutPrefix(name, "@")
	parameters := []string{"name=" + name, fmt.Sprint("group=", isGroup)}
	for _, permission := range []string{"admin", "read", "write", "execute", "schedule"} {
		parameters = append(parameters, fmt.Sprintf("permissions[%s]=%t", permission, strings.Contains(permissions, permission)))
	}
	return c.manager(call, parameters...)
}

func TestPermissionsAreAddedChangedAndListed(t *testing.T) {
	r := newRig(t)
	ann, eve := r.user("ann", "sales", models.RoleAdmin), r.stranger
	echo := `{"project": "sales", "projectId": ` + salesID + `}`
	ann.permit("addPermission", "eve", "read write").is("%s", echo)
	ann.permit("addPermission", "@ops", "execute").is("%s", echo)
	ann.permit("addPermission", "eve", "read").fails("User permission already exists.")
	ann.permit("addPermission", "@ops", "read").fails("Group permission already exists.")
	ann.permit("addPermission", "ops", "read").fails("User is invalid.")
	ann.permit("changePermission", "@eve", "read").fails("Permissions for eve cannot be found.")
	eve.permit("changePermission", "eve", "admin").fails("Permission denied. Need ADMIN access.")
	eve.permit("addPermission", "@mine", "admin").fails("Permission denied. Need ADMIN access.")

	ann.permit("changePermission", "eve", "read schedule").is("%s", echo)
	const evesOwn = `{"username": "eve", "permission": ["READ", "SCHEDULE"]}`
	ann.manager("getPermissions").at("permissions").is(`[{"username": "ann", "permission": ["ADMIN"]}, %s]`, evesOwn)
	ann.manager("getGroupPermissions").at("permissions").is(`[{"username": "ops", "permission": ["EXECUTE"]}]`)
	eve.manager("getPermissions").is(`{"project": "sales", "projectId": %s, "permissions": [%s]}`, salesID, evesOwn)

	ann.permit("changePermission", "eve", "").is("%s", echo)
	eve.manager("fetchprojectflows").fails("Permission denied. Need READ access.")
	assert.Equal(t, []string{
		"ann role.grant user eve", "ann role.grant group ops", "ann role.grant user eve", "ann role.revoke user eve", "ann role.revoke user eve",
	}, r.audited())
}

func TestPermissionsByCookieNeedTheHeader(t *testing.T) {
	r := newRig(t)
	browser := r.admin.byCookie()
	assert.Contains(t, browser.permit("addPermission", "eve", "read").text("error"), "CSRF")
	assert.Empty(t, r.audited())
	browser.with("X-CSRF-TOKEN", "any").permit("addPermission", "eve", "read")
	browser.session = r.admin.session
	browser.permit("addPermission", "@ops", "read")
	assert.Equal(t, []string{"boss role.grant user eve", "boss role.grant group ops"}, r.audited())
}
