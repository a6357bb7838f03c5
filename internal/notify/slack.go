package notify

import (
	"context"
	"net/http"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// slackEscaper keeps text from being a mention or a link, and with a space of no width, from being a code fence.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "``", "`\u200b`\u200b")

func (d *delivery) prepareSlack(ctx context.Context) (transmission, error) {
	address, err := d.url()
	if err == nil {
		err = d.compose(ctx)
	}
	if err != nil {
		return nil, err
	}
	body, err := jsonBody(dag.Values{"text": d.content.slackText()})
	return d.request(http.MethodPost, address, nil, body), err
}

func (c *content) slackText() string {
	lines := []string{"*" + slackEscaper.Replace(c.summary) + "*", slackEscaper.Replace(c.details())}
	if c.link != "" {
		lines = append(lines, "<"+slackEscaper.Replace(c.link)+"|Open in Tideway>")
	}
	if c.log != "" {
		lines = append(lines, slackEscaper.Replace(c.logHeading()), "```", slackEscaper.Replace(c.log), "```")
	}
	return strings.Join(lines, "\n")
}
