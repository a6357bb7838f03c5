package azkabanapi

import (
	"errors"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

var zipTypes = []string{"application/zip", "application/x-zip-compressed", "application/octet-stream"}

// upload deploys a zip file. Unlike the other calls, it reports errors with an HTTP status as well.
func upload(c *call) error {
	name := c.text("project")
	switch err := c.findProject(name); {
	case name == "":
		return failWith(http.StatusBadRequest, "No project name found.")
	case ops.RefusalOf(err) == ops.NotFound:
		// The quote is unclosed in Azkaban too.
		return failWith(http.StatusGone, "Installation Failed. Project '%s doesn't exist.", name)
	case err != nil:
		return err
	}
	c.reply["projectId"] = strconv.FormatInt(azkaban.ProjectID(c.project), 10)
	switch {
	case c.file == nil:
		return failWith(http.StatusBadRequest, "No file found.")
	case !strings.HasSuffix(c.file.name, ".zip") || !slices.Contains(zipTypes, c.file.mediaType):
		return failWith(http.StatusBadRequest, "File type %s unrecognized. Send a .zip file as application/zip.", c.file.mediaType)
	}
	deployment, err := c.Ops.Projects.Deploy(c.ctx, ops.Upload{Project: c.project, Archive: c.file.content})
	switch refused, isRefusal := errors.AsType[*ops.Error](err); {
	case isRefusal && refused.Refusal == ops.Forbidden:
		return failWith(http.StatusBadRequest, "Installation Failed. User '%s' does not have write access.", c.user())
	case isRefusal:
		return failWith(http.StatusInternalServerError, "Installation Failed.\n%s", joinProblems(refused.Problems, refused.Message))
	case err != nil:
		return err
	}
	c.reply["version"] = strconv.Itoa(deployment.Version)
	if len(deployment.Warnings) > 0 {
		c.reply["warn"] = joinProblems(deployment.Warnings)
	}
	return nil
}

func joinProblems(problems []dag.Problem, lines ...string) string {
	for _, problem := range problems {
		lines = append(lines, problem.String())
	}
	return strings.Join(lines, "<br>")
}

func uploadFromForm(c *call) error {
	err := upload(c)
	return c.redirectWith(fmt.Sprintf("Project '%s' is now at version %v.", c.project, c.reply["version"]), err)
}

func download(c *call) error {
	version, err := c.count("version", 0)
	if err != nil {
		return err
	}
	if err = c.findProject(c.text("project")); err == nil {
		err = c.Ops.Projects.Download(c.ctx, ops.ArchiveRef{Project: c.project, Version: version}, zipWriter{c})
	}
	if err == nil || c.sent {
		return nil
	}
	return c.redirectWith("", replaceRefusal(err, ops.Forbidden, failf("No permission to download project %s.", c.project)))
}

// zipWriter sets the headers of a download on the first write, so that an earlier error can still redirect.
type zipWriter struct{ *call }

func (z zipWriter) Write(content []byte) (int, error) {
	z.sent = true
	z.w.Header().Set("Content-Type", zipTypes[0])
	z.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": string(z.project) + ".zip"}))
	return z.w.Write(content)
}
