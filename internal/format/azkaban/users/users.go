// Package users reads azkaban-users.xml.
package users

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/models"
)

const MaxFileSize = 8 << 20

// Directory is the content of azkaban-users.xml. It must not be used if there are Errors.
type Directory struct {
	Users            []User
	Groups           []Group
	Errors, Warnings []dag.Problem
}

// User is a <user>. Its Roles apply to all projects, and do not include those of its groups.
type User struct {
	At              dag.Position
	Name            models.UserName
	Password, Email string
	Groups          []models.GroupName
	Roles           []models.Role
}

type Group struct {
	At    dag.Position
	Name  models.GroupName
	Roles []models.Role
}

// Read parses and checks the file. No message quotes a password.
func Read(file string, content io.Reader) *Directory {
	d, roles := &Directory{}, map[string][]models.Role{}
	elements := d.dropDuplicates(d.decode(file, content))
	for _, e := range elements {
		if e.Name == "role" {
			roles[nameOf(e)] = d.permissions(e)
		}
	}
	for _, e := range elements {
		switch e.Name {
		case "group":
			d.Groups = append(d.Groups, Group{At: e.At, Name: models.GroupName(nameOf(e)), Roles: d.rolesOf(e, roles)})
		case "user":
			d.Users = append(d.Users, User{
				At: e.At, Name: models.UserName(nameOf(e)), Password: e.Attrs["password"], Email: strings.TrimSpace(e.Attrs["email"]),
				Groups: list[models.GroupName](e.Attrs["groups"]), Roles: d.rolesOf(e, roles),
			})
			if strings.TrimSpace(e.Attrs["proxy"]) != "" {
				d.warn(e.At, "the proxy users of %s are not carried over: a worker's --run-as and --projects decide whom tasks run as", nameOf(e))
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

// decode returns the children of the root element.
func (d *Directory) decode(file string, content io.Reader) []*xmltree.Element {
	switch root, problem := xmltree.Read(file, content, MaxFileSize); {
	case problem != nil:
		d.Errors = append(d.Errors, *problem)
	case root.Name != "azkaban-users":
		d.fail(root.At, "there is no <azkaban-users>: name the file that user.manager.xml.file points to")
	default:
		return root.Children
	}
	return nil
}

func nameAttribute(e *xmltree.Element) string {
	if e.Name == "user" {
		return "username"
	}
	return "name"
}

func nameOf(e *xmltree.Element) string { return strings.TrimSpace(e.Attrs[nameAttribute(e)]) }

// dropDuplicates returns the valid elements. If two users, groups or roles have the same name, it keeps the last.
func (d *Directory) dropDuplicates(elements []*xmltree.Element) (kept []*xmltree.Element) {
	places := map[[2]string]int{}
	for _, e := range elements {
		kind, name := e.Name, nameOf(e)
		switch at, seen := places[[2]string{kind, name}]; {
		case kind != "user" && kind != "group" && kind != "role":
			d.warn(e.At, "<%s> is passed over: only user, group and role are read", kind)
		case name == "":
			d.fail(e.At, "this %s has no %s: give it one", kind, nameAttribute(e))
		case seen:
			d.warn(e.At, "%s %s replaces the one at line %d: remove either", kind, name, kept[at].At.Line)
			kept[at] = e
		default:
			places[[2]string{kind, name}], kept = len(kept), append(kept, e)
		}
	}
	return kept
}

func (d *Directory) permissions(role *xmltree.Element) (granted []models.Role) {
	for _, name := range list[string](role.Attrs["permissions"]) {
		// Azkaban ignores a permission that is not in upper case, so accepting it would grant more than before.
		switch known := models.Role(strings.ToLower(name)); {
		case name == strings.ToUpper(name) && slices.Contains(models.Roles(), known):
			granted = append(granted, known)
		case name == "CREATEPROJECTS" || name == "UPLOADPROJECTS":
			d.warn(role.At, "%s is not carried over: to upload a project takes the role write on it, or on all", name)
		default:
			d.warn(role.At, "%q is no permission, and is passed over: use %s", name, strings.ToUpper(dag.Join(models.Roles())))
		}
	}
	return granted
}

func (d *Directory) rolesOf(holder *xmltree.Element, declared map[string][]models.Role) (roles []models.Role) {
	for _, name := range list[string](holder.Attrs["roles"]) {
		granted, known := declared[name]
		if roles = append(roles, granted...); !known {
			d.warn(holder.At, "%s has the role %q, which grants nothing: declare it with <role>", nameOf(holder), name)
		}
	}
	slices.Sort(roles)
	return slices.Compact(roles)
}

func list[T ~string](text string) (items []T) {
	for _, item := range java.SplitList(text) {
		if !slices.Contains(items, T(item)) {
			items = append(items, T(item))
		}
	}
	return items
}
