package notify

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// teamsMessage returns an Adaptive Card, which both Teams Workflows and the older connectors accept.
func teamsMessage(c *content) dag.Values {
	var blocks []dag.Value
	// Unlike a TextBlock, a TextRun is not read as Markdown. Some clients drop the line breaks within a TextRun, so
	// each line gets its own.
	add := func(text, weight, font string) {
		spacing := "Default"
		for line := range strings.SplitSeq(text, "\n") {
			if line == "" {
				spacing = "Default"
				continue
			}
			run := dag.Values{"type": "TextRun", "text": line, "weight": weight, "fontType": font}
			blocks = append(blocks, dag.Values{"type": "RichTextBlock", "spacing": spacing, "inlines": []dag.Value{run}})
			spacing = "None"
		}
	}
	add(c.summary, "Bolder", "Default")
	add(c.details(), "Default", "Default")
	if c.log != "" {
		add(c.logHeading()+"\n"+c.log, "Default", "Monospace")
	}
	card := dag.Values{"type": "AdaptiveCard", "version": "1.2", "body": blocks, "msteams": dag.Values{"width": "Full"}}
	if c.link != "" {
		card["actions"] = []dag.Value{dag.Values{"type": "Action.OpenUrl", "title": linkTitle, "url": c.link}}
	}
	return dag.Values{"type": "message", "attachments": []dag.Value{dag.Values{"contentType": "application/vnd.microsoft.card.adaptive", "content": card}}}
}
