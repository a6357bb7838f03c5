package azkaban

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/job"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/mail"
	"github.com/tideway-scheduler/tideway/models"
)

// mailsOf reads the addresses of a Flow 2.0 from its config, and those of a Flow 1.0 from its last job.
func (c *compiler) mailsOf(flow *project.Flow) []dag.Notify {
	properties := flow.Config
	if at := slices.IndexFunc(flow.Nodes, func(n *project.Node) bool { return n.Name == flow.ID && path.Ext(n.At.File) == ".job" }); at >= 0 {
		properties = project.Properties{}
		maps.Copy(properties, flow.Nodes[at].Inherited.Merged())
		maps.Copy(properties, flow.Nodes[at].Own)
	}
	lists := job.Properties{}
	for _, key := range []string{"success.emails", "failure.emails", "notify.emails"} {
		lists[key] = c.validAddresses(key, properties[key])
	}
	success, failure := job.Recipients(lists)
	return slices.Concat(dag.MailTo(success, models.EventSuccess), dag.MailTo(failure, models.EventFirstFailure, models.EventFailure, models.EventCancel))
}

// validAddresses leaves out what is no address, since that would keep the mail from all the others.
func (c *compiler) validAddresses(key string, list project.Property) string {
	var valid []string
	for address := range strings.SplitSeq(list.Value, ",") {
		switch address = strings.TrimSpace(address); {
		case address == "":
		case strings.Contains(address, "${"):
			c.report(&c.Warnings, list.At, "variables are not expanded in %s, so %.60q gets no mail: write the address itself", key, address)
		case mail.CheckAddresses(key, address) != nil:
			c.report(&c.Warnings, list.At, "%.60q in %s is no address, and gets no mail: write name@example.com, with commas between several", address, key)
		default:
			valid = append(valid, address)
		}
	}
	return strings.Join(valid, ",")
}
