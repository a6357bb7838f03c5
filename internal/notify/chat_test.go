package notify

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// chatMock stands for a service. It returns the text that a body would show, or why the service would refuse it or
// make more of it than text.
type chatMock func(body string) (string, error)

func decodeStrictly(body string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// checkText checks the length, that users' markup lies within code blocks, and that nothing matches mention.
func checkText(text string, limit int, mention string) error {
	if length := len(utf16.Encode([]rune(text))); length == 0 || length > limit {
		return fmt.Errorf("the text has %d characters", length)
	}
	parts := strings.Split(text, "```")
	for i := 0; i < len(parts); i += 2 {
		if len(parts)%2 == 0 || strings.Contains(parts[i], "evil") {
			return errors.New("users' text has left its code block")
		}
	}
	if found := regexp.MustCompile(mention).FindString(text); found != "" {
		return errors.New("it mentions " + found)
	}
	return nil
}

func textMock(limit int, mention string) chatMock {
	return func(body string) (string, error) {
		var message struct{ Text string }
		err := decodeStrictly(body, &message)
		return message.Text, errors.Join(err, checkText(message.Text, limit, mention))
	}
}

func discordMock(body string) (string, error) {
	var message struct {
		Content string
		Allowed struct{ Parse []string } `json:"allowed_mentions"`
	}
	err := decodeStrictly(body, &message)
	if message.Allowed.Parse == nil || len(message.Allowed.Parse) > 0 {
		err = errors.New("mentions are allowed")
	}
	return message.Content, errors.Join(err, checkText(message.Content, 2000, "^$"))
}

func teamsMock(body string) (string, error) {
	type element struct {
		Type, Text, URL string
		Inlines         []element
	}
	var message struct {
		Type        string
		Attachments []struct {
			ContentType string
			Content     struct{ Body, Actions []element }
		}
	}
	err := json.Unmarshal([]byte(body), &message)
	if err != nil || len(body) > 28_000 || message.Type != "message" || len(message.Attachments) != 1 ||
		message.Attachments[0].ContentType != "application/vnd.microsoft.card.adaptive" {
		return "", errors.New("that is not a message with one card of at most 28 KB")
	}
	card := message.Attachments[0].Content
	lines := []string{card.Actions[0].URL}
	for _, block := range card.Body {
		if block.Type != "RichTextBlock" || block.Inlines[0].Type != "TextRun" {
			return "", errors.New("text is read as Markdown")
		}
		lines = append(lines, block.Inlines[0].Text)
	}
	return strings.Join(lines, "\n"), nil
}

func TestEachChatServiceTakesItsMessageAsText(t *testing.T) {
	const markup = "````` *evil* [evil](http://evil) <!channel> <@U1> <users/all> @everyone a < b && c"
	for path, mock := range map[string]chatMock{
		"/services/T1/B1/token":                     textMock(4000, `<[!@#]`),
		"/api/webhooks/1/token":                     discordMock,
		"/api/webhooks/1/token/slack":               textMock(2000, `<[!@#]|@everyone`),
		"/v1/spaces/A/messages?key=k":               textMock(4096, `<users/|&lt;`),
		"/hooks/key":                                textMock(16_383, `<[!@]|&lt;`),
		"/workflows/1/triggers/manual/paths/invoke": teamsMock,
		"/webhookb2/a@b/IncomingWebhook/c/d":        teamsMock,
		"/anything":                                 textMock(2000, `<[!@#]|@everyone`),
	} {
		t.Run(path, func(t *testing.T) {
			hook := newEndpoint(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if _, err := mock(string(body)); err != nil {
					http.Error(w, err.Error(), http.StatusBadRequest)
				}
			})
			f := newFixture(t, fmt.Sprintf("notify: {slack: '{{ secrets.HOOK }}', log_lines: 100, message: 'to {{ secrets.HOOK }} %s %s'}", markup, strings.Repeat("😀", 9000)))
			f.setSecret("HOOK", hook.URL+path)
			f.print(strings.Repeat(strings.Repeat("é<", 200)+"\n", 99) + markup + " the end\n")
			row := f.send("exit status 1 " + markup + strings.Repeat("&", 1900))
			require.Equal(t, models.NotificationSent, row.State, row.LastError)

			text, _ := mock(hook.next(t).body)
			for _, want := range []string{"DAG d failed", "to ***", "Cause: exit status 1", "*evil*", "https://tideway.example.com/dags/d/runs/first%20try", "the end"} {
				assert.Contains(t, text, want)
			}
		})
	}
}

func TestAChatServiceIsKnownByItsURL(t *testing.T) {
	for address, limit := range map[string]int{
		"https://hooks.slack.com/triggers/T/1/k":                                                   4000,
		"https://discord.com/api/v10/webhooks/1/k?thread_id=2":                                     2000,
		"https://prod-1.westus.logic.azure.com:443/workflows/1":                                    14_000,
		"https://a.b.environment.api.powerplatform.com/powerautomate/automations/direct/workflows": 14_000,
		"https://example.com/mattermost/hooks/k":                                                   16_000,
	} {
		parsed, err := url.Parse(address)
		require.NoError(t, err)
		assert.Equal(t, limit, chatServiceAt(parsed).limit, address)
	}
}
