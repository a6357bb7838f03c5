package notify

import (
	"context"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// chatService is a service whose incoming webhook may be given as the slack key of a rule.
type chatService struct {
	// pattern matches the host and path of the service's URLs. The path alone is enough, since a service may be reached
	// through a relay.
	pattern *regexp.Regexp
	// limit is the largest body, in bytes. Services count characters in different ways, but never more than bytes.
	limit   int
	compose func(*content) dag.Values
}

var chatServices = sync.OnceValue(func() []chatService {
	return []chatService{
		{regexp.MustCompile(`^hooks\.slack(-gov)?\.com/|^[^/]+/services/`), 4000, slackMessage},
		{regexp.MustCompile(`/api/(v\d+/)?webhooks/[^/]+/[^/]+/?$`), 2000, discordMessage},
		{regexp.MustCompile(`^chat\.googleapis\.com/|/v1/spaces/[^/]+/messages$`), 4000, googleChatMessage},
		{regexp.MustCompile(`^[^/]+\.(logic\.azure|powerplatform|office)\.com/|/triggers/[^/]+/paths/invoke|/webhookb2/`), 14_000, teamsMessage},
		{regexp.MustCompile(`/hooks/[^/]+$`), 16_000, mattermostMessage},
	}
})

func chatServiceAt(address *url.URL) chatService {
	services := chatServices()
	if at := slices.IndexFunc(services, func(s chatService) bool { return s.pattern.MatchString(address.Hostname() + address.Path) }); at >= 0 {
		return services[at]
	}
	// Unknown services, and Discord's URLs that end in /slack, get Slack's format with the smallest size limit.
	return chatService{limit: 2000, compose: slackMessage}
}

func (d *delivery) prepareChat(ctx context.Context) (sendFunc, error) {
	address, err := d.url()
	if err == nil {
		err = d.compose(ctx)
	}
	if err != nil {
		return nil, err
	}
	body, err := chatServiceAt(address).body(d.content)
	return d.request(http.MethodPost, address, nil, body), err
}

// body shortens the longest of the log, the message and the cause until the body fits the limit.
func (s chatService) body(c content) (body, error) {
	const shortest = 40
	if len(c.link) > s.limit/2 {
		c.link = ""
	}
	for {
		body, err := jsonBody(s.compose(&c))
		longest := max(len(c.log), len(c.message), len(c.cause))
		if err != nil || len(body.text) <= s.limit || longest <= shortest {
			return body, err
		}
		switch keep := longest*9/10 - len(ellipsis); longest {
		case len(c.log):
			c.log = ellipsis + strings.ToValidUTF8(c.log[longest-keep:], "")
		case len(c.message):
			c.message = strings.ToValidUTF8(c.message[:keep], "") + ellipsis
		default:
			c.cause = strings.ToValidUTF8(c.cause[:keep], "") + ellipsis
		}
	}
}

// Users' text goes into code blocks, where no service reads markup. Some services still find mentions there, so these
// escapers break up mentions, and also a fence that would end the block. \u200b is a space of no width.
var (
	fenceEscaper = strings.NewReplacer("`", "`\u200b")
	// tagEscaper is for services that read <users/all> or <!channel>, and would show &lt; as it is written.
	tagEscaper = strings.NewReplacer("`", "`\u200b", "<", "<\u200b")
	// slackEscaper also breaks up plain mentions such as @here, which some Slack-compatible services obey.
	slackEscaper = strings.NewReplacer("`", "`\u200b", "&", "&amp;", "<", "&lt;", ">", "&gt;",
		"@everyone", "@\u200beveryone", "@here", "@\u200bhere", "@channel", "@\u200bchannel", "@all", "@\u200ball")
	// idEscaper covers the characters of ids that are markup in Markdown.
	idEscaper = strings.NewReplacer("_", `\_`, "[", `\[`, "]", `\]`)
)

// chatText lays out a message below a heading. link is the markup for c.link.
func (c *content) chatText(heading, link string, escaper *strings.Replacer) string {
	block := func(text string) string { return "```\n" + escaper.Replace(text) + "\n```" }
	lines := []string{heading, block(c.details())}
	if c.link != "" {
		lines = append(lines, link)
	}
	if c.log != "" {
		lines = append(lines, block(c.logHeading()+"\n"+c.log))
	}
	return strings.Join(lines, "\n")
}

const linkTitle = "Open in Tideway"

func slackMessage(c *content) dag.Values {
	return dag.Values{"text": c.chatText("*"+c.summary+"*", "<"+slackEscaper.Replace(c.link)+"|"+linkTitle+">", slackEscaper)}
}

func googleChatMessage(c *content) dag.Values {
	return dag.Values{"text": c.chatText("*"+c.summary+"*", "<"+c.link+"|"+linkTitle+">", tagEscaper)}
}

func mattermostMessage(c *content) dag.Values {
	return dag.Values{"text": c.markdown(tagEscaper)}
}

func discordMessage(c *content) dag.Values {
	return dag.Values{"content": c.markdown(fenceEscaper), "allowed_mentions": dag.Values{"parse": []dag.Value{}}}
}

func (c *content) markdown(escaper *strings.Replacer) string {
	return c.chatText("**"+idEscaper.Replace(c.summary)+"**", "["+linkTitle+"](<"+c.link+">)", escaper)
}
