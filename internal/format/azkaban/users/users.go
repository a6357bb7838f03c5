// Package users reads azkaban-users.xml.
package users

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

// MaxFileSize bounds what Read takes.
const MaxFileSize = 8 << 20

// Directory is what a file says. It must not be used if there are errors.
type Directory struct {
	Users            []User
	Groups           []Group
	Errors, Warnings []dag.Problem
}

// User has the roles that are their own, which hold for all projects.
type User struct {
	At              dag.Position
	Name            models.UserName
	Password, Email string
	Groups          []models.GroupName
	Roles           []models.Role
}

// Group is one that the file declares.
type Group struct {
	At    dag.Position
	Name  models.GroupName
	Roles []models.Role
}

// element is a user, a group or a role.
type element struct {
	Kind, Username, Name, Password, Email string
	Roles, Groups, Proxy, Permissions     string
	at                                    dag.Position
}

// Read never quotes a password in a message.
func Read(file string, content io.Reader) *Directory {
	d, roles := &Directory{}, map[string][]models.Role{}
	elements := d.dropDuplicates(d.decode(file, content))
	for _, e := range elements {
		if e.Kind == "role" {
			roles[e.Name] = d.permissions(e)
		}
	}
	for _, e := range elements {
		switch e.Kind {
		case "group":
			d.Groups = append(d.Groups, Group{At: e.at, Name: models.GroupName(e.Name), Roles: d.rolesOf(e, roles)})
		case "user":
			d.Users = append(d.Users, User{
				At: e.at, Name: models.UserName(e.Name), Password: e.Password, Email: strings.TrimSpace(e.Email),
				Groups: list[models.GroupName](e.Groups), Roles: d.rolesOf(e, roles),
			})
			if strings.TrimSpace(e.Proxy) != "" {
				d.warn(e.at, "the proxy users of %s are not carried over: a worker's --run-as and --projects decide whom tasks run as", e.Name)
			}
		}
	}
	slices.SortStableFunc(d.Warnings, func(a, b dag.Problem) int { return a.Line - b.Line })
	return d
}

func (d *Directory) fail(at dag.Position, format string, args ...any) {
	d.Errors = append(d.Errors, dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

func (d *Directory) warn(at dag.Position, format string, args ...any) {
	d.Warnings = append(d.Warnings, dag.Problem{Position: at, Message: fmt.Sprintf(format, args...)})
}

// decode returns the children of the root.
func (d *Directory) decode(file string, content io.Reader) (elements []*element) {
	root, problem := xmltree.Read(file, content, MaxFileSize)
	switch {
	case problem != nil:
		d.Errors = append(d.Errors, *problem)
	case root.Name != "azkaban-users":
		d.fail(root.At, "there is no <azkaban-users>: name the file that user.manager.xml.file points to")
	default:
		for _, e := range root.Children {
			attr := e.Attrs
			elements = append(elements, &element{
				Kind: e.Name, Username: attr["username"], Name: attr["name"], Password: attr["password"], Email: attr["email"],
				Roles: attr["roles"], Groups: attr["groups"], Proxy: attr["proxy"], Permissions: attr["permissions"], at: e.At,
			})
		}
	}
	return elements
}

// dropDuplicates returns the elements that count: of two with one name, the later.
func (d *Directory) dropDuplicates(elements []*element) (kept []*element) {
	places := map[[2]string]int{}
	for _, e := range elements {
		kind, attribute := e.Kind, "name"
		if kind == "user" {
			e.Name, attribute = e.Username, "username"
		}
		e.Name = strings.TrimSpace(e.Name)
		switch at, seen := places[[2]string{kind, e.Name}]; {
		case kind != "user" && kind != "group" && kind != "role":
			d.warn(e.at, "<%s> is passed over: only user, group and role are read", kind)
		case e.Name == "":
			d.fail(e.at, "this %s has no %s: give it one", kind, attribute)
		case seen:
			d.warn(e.at, "%s %s replaces the one at line %d: remove either", kind, e.Name, kept[at].at.Line)
			kept[at] = e
		default:
			places[[2]string{kind, e.Name}], kept = len(kept), append(kept, e)
		}
	}
	return kept
}

func (d *Directory) permissions(role *element) (granted []models.Role) {
	for _, name := range list[string](role.Permissions) {
		// Azkaban passes over a name in another case, so to accept it would give more than there was.
		switch known := models.Role(strings.ToLower(name)); {
		case name == strings.ToUpper(name) && slices.Contains(models.Roles(), known):
			granted = append(granted, known)
		case name == "CREATEPROJECTS" || name == "UPLOADPROJECTS":
			d.warn(role.at, "%s is not carried over: to upload a project takes the role write on it, or on all", name)
		default:
			d.warn(role.at, "%q is no permission, and is passed over: use %s", name, strings.ToUpper(dag.Join(models.Roles())))
		}
	}
	return granted
}

func (d *Directory) rolesOf(holder *element, declared map[string][]models.Role) (roles []models.Role) {
	for _, name := range list[string](holder.Roles) {
		granted, known := declared[name]
		if roles = append(roles, granted...); !known {
			d.warn(holder.at, "%s has the role %q, which grants nothing: declare it with <role>", holder.Name, name)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

func list[T ~string](text string) (items []T) {
	for item := range strings.SplitSeq(text, ",") {
		if item := T(strings.TrimSpace(item)); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
