package azkabanapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/lazy"
	"github.com/tideway-scheduler/tideway/internal/ops"
	"github.com/tideway-scheduler/tideway/models"
)

// findProject looks a project up, ignoring the case of its name, and sets c.project. It never returns Forbidden,
// because the caller's next operation is refused too, and each call has its own message for that refusal.
func (c *call) findProject(name string) error {
	c.project = models.ProjectName(name)
	if name == "" {
		// Package ops would take the empty name to mean all projects.
		return &ops.Error{Refusal: ops.NotFound, Message: "No project name found."}
	}
	project, err := c.Ops.Projects.Get(c.ctx, c.project)
	if err == nil {
		c.project = project.Name
	}
	return replaceRefusal(err, ops.Forbidden, nil)
}

// inProject wraps a call under /manager: it finds the project, and echoes its name and id in the reply.
func inProject(do func(*call) error) func(*call) error {
	return func(c *call) error {
		name := c.text("project")
		c.reply["project"] = name
		if err := c.findProject(name); err != nil {
			return replaceRefusal(err, ops.NotFound, failf("Project %s doesn't exist.", name))
		}
		c.reply["projectId"] = azkaban.ProjectID(c.project)
		return do(c)
	}
}

var projectName = lazy.Regexp(`^[a-zA-Z][\w-]*$`)

func createProject(c *call) error {
	name, description := c.text("name"), c.text("description")
	switch {
	case strings.TrimSpace(name) == "":
		return statusf("Project name cannot be empty.")
	case strings.TrimSpace(description) == "":
		return statusf("Description cannot be empty.")
	case !projectName().MatchString(name):
		return statusf("Project names must start with a letter, followed by any number of letters, digits, '-' or '_'.")
	}
	switch _, err := c.Ops.Projects.Create(c.ctx, ops.NewProject{Name: models.ProjectName(name), Description: description}); {
	case errors.Is(err, ops.ErrProjectExists):
		return statusf("Project already exists.")
	case err != nil:
		return wrapRefusal(replaceRefusal(err, ops.Forbidden, statusf("User %s doesn't have permission to create projects.", c.user())), statusf, "%v")
	}
	c.reply = object{"status": "success", "action": "redirect", "path": "manager?project=" + name}
	return nil
}

func deleteProject(c *call) error {
	name := c.text("project")
	err := replaceRefusal(c.findProject(name), ops.NotFound, failf("Project %s doesn't exist.", name))
	if err == nil {
		_, err = c.Ops.Projects.Delete(c.ctx, c.project)
	}
	return c.redirectWith(fmt.Sprintf("Project '%s' was successfully deleted and associated schedules are removed.", name),
		replaceRefusal(err, ops.Forbidden, failf("Cannot delete. User '%s' is not an ADMIN.", c.user())))
}

func (c *call) allProjects() ([]ops.Project, error) {
	return allPages(func(paging ops.Paging) (ops.Page[ops.Project], error) { return c.Ops.Projects.List(c.ctx, paging) })
}

func fetchAllProjects(c *call) error { return listProjects(c, "") }

func fetchUserProjects(c *call) error {
	return listProjects(c, cmp.Or(models.UserName(c.text("user")), c.user()))
}

// listProjects lists the projects that user has created or has a direct role on, or all projects if user is "".
func listProjects(c *call, user models.UserName) error {
	projects, err := c.allProjects()
	if err != nil {
		return err
	}
	visible, err := c.Ops.Grants.Visible(c.ctx, models.AllProjects)
	grants := map[models.ProjectName][]ops.Grant{}
	for _, g := range visible {
		grants[g.Project] = append(grants[g.Project], g)
	}
	list := []object{}
	for _, p := range projects {
		if user == "" || p.CreatedBy == user || slices.ContainsFunc(grants[p.Name], func(g ops.Grant) bool { return g.User == user }) {
			list = append(list, object{
				"projectId": azkaban.ProjectID(p.Name), "projectName": p.Name, "createdBy": p.CreatedBy, "createdTime": millis(p.CreatedAt),
				"userPermissions": grantees(grants[p.Name], false, permissionPair), "groupPermissions": grantees(grants[p.Name], true, permissionPair),
			})
		}
	}
	c.reply["projects"] = list
	return err
}

func permissionPair(name string, permissions []string) object {
	return object{"first": name, "second": object{"types": permissions}}
}
