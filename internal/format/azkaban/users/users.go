// Package users reads azkaban-users.xml.
package users

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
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
	XMLName     xml.Name
	Username    string `xml:"username,attr"`
	Name        string `xml:"name,attr"`
	Password    string `xml:"password,attr"`
	Email       string `xml:"email,attr"`
	Roles       string `xml:"roles,attr"`
	Groups      string `xml:"groups,attr"`
	Proxy       string `xml:"proxy,attr"`
	Permissions string `xml:"permissions,attr"`
	at          dag.Position
}

// Read never quotes a password in a message.
func Read(file string, content io.Reader) *Directory {
	d, roles := &Directory{}, map[string][]models.Role{}
	elements := d.latest(d.decode(file, content))
	for _, e := range elements {
		if e.XMLName.Local == "role" {
			roles[e.Name] = d.permissions(e)
		}
	}
	for _, e := range elements {
		switch e.XMLName.Local {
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

func declaredEncoding(label string, input io.Reader) (io.Reader, error) {
	// Its byte order mark has been acted on already.
	if strings.HasPrefix(strings.ToLower(label), "utf-16") {
		return input, nil
	}
	encoding, err := htmlindex.Get(label)
	if err != nil {
		return nil, err
	}
	return encoding.NewDecoder().Reader(input), nil
}

// decode returns the children of the root.
func (d *Directory) decode(file string, content io.Reader) (elements []*element) {
	limited := &io.LimitedReader{R: content, N: MaxFileSize + 1}
	decoder := xml.NewDecoder(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = declaredEncoding
	for inRoot := false; ; {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		start, starts := token.(xml.StartElement)
		at := dag.Position{File: file, Line: line}
		if starts && inRoot {
			elements = append(elements, &element{at: at})
			err = decoder.DecodeElement(elements[len(elements)-1], &start)
		}
		switch {
		case limited.N == 0:
			d.fail(dag.Position{File: file}, "the file is larger than %d MiB: split it", MaxFileSize>>20)
		case errors.Is(err, io.EOF) && inRoot:
			return elements
		case errors.Is(err, io.EOF), starts && !inRoot && start.Name.Local != "azkaban-users":
			d.fail(at, "there is no <azkaban-users>: name the file that user.manager.xml.file points to")
		case err != nil:
			at.Line, _ = decoder.InputPos()
			d.fail(at, "%s", describe(err))
		default:
			inRoot = inRoot || starts
			continue
		}
		return nil
	}
}

func describe(err error) string {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case !isSyntax:
		return "it cannot be read: " + err.Error()
	case strings.Contains(syntax.Msg, "entity"):
		// The message would quote what follows, which may be part of a password.
		return "an & begins no known entity: write it as &amp;"
	case strings.Contains(syntax.Msg, "UTF-8"):
		return `this is not UTF-8 text: save it so, or name its encoding, as in <?xml version="1.0" encoding="GBK"?>`
	default:
		return syntax.Msg + ": correct the XML"
	}
}

// latest returns the elements that count: of two with one name, the later.
func (d *Directory) latest(elements []*element) (kept []*element) {
	places := map[[2]string]int{}
	for _, e := range elements {
		kind, attribute := e.XMLName.Local, "name"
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
