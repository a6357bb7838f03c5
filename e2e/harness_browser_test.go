//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/testenv"
)

// browser is a tab of headless Chromium, in the zone of Tokyo.
type browser struct {
	site *site
	ctx  context.Context
	// base is the server's URL, with a slash at its end.
	base string

	mutex           sync.Mutex
	consoleMessages []string
}

// browse starts the site, and signs in with the link that the server prints. Any console message fails the test.
func (s *site) browse() *browser {
	s.t.Helper()
	chromium := testenv.Chromium(s.t)
	server := s.start()
	if s.isCluster() {
		server = s.spawn("server")
	}
	ctx, cancel := chromedp.NewContext(context.Background(), chromedp.WithAllocatorOptions(
		// Chromium's sandbox does not run as root. The resolver rule keeps the browser on loopback.
		chromedp.ExecPath(chromium), chromedp.NoSandbox, chromedp.Env("TZ=Asia/Tokyo"), chromedp.WindowSize(1280, 900),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(waitTimeout),
	))
	b := &browser{site: s, ctx: ctx, base: server.logged("url")}
	console := chromedp.Console(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for message, err := range console {
			if err == nil {
				b.mutex.Lock()
				b.consoleMessages = append(b.consoleMessages, message.Text)
				b.mutex.Unlock()
			}
		}
	})
	s.t.Cleanup(func() {
		cancel()
		listening.Wait()
		assert.Empty(s.t, b.takeConsoleMessages())
	})
	b.do(chromedp.Navigate(server.logged("link")))
	b.fill("[name=password]", adminPassword+"\n")
	b.shows("header nav", "DAGs")
	return b
}

const adminPassword = "admin's own"

func (b *browser) takeConsoleMessages() (said []string) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	said, b.consoleMessages = b.consoleMessages, nil
	return said
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.site.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, waitTimeout)
	defer cancel()
	require.NoError(b.site.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) {
	b.site.t.Helper()
	b.do(chromedp.Navigate(b.base + path))
}

// value evaluates JavaScript, in which each %s stands for one of texts, quoted. It returns "" on an error, which
// happens during a navigation.
func (b *browser) value(expression string, texts ...string) string {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i], _ = json.Marshal(text)
	}
	result, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(expression, quoted...)+")"))
	return result
}

// shows waits until the page is ready, and an element that the selector matches holds the text.
func (b *browser) shows(selector, text string) {
	b.site.t.Helper()
	shown := false
	defer func() {
		if !shown {
			b.site.t.Logf("%s shows:\n%s", b.value("location"), b.value("document.body.innerText"))
		}
	}()
	b.site.await(fmt.Sprintf("%q in %s", text, selector), func() bool {
		shown = b.value(`"ready" in document.documentElement.dataset && [...document.querySelectorAll(%s)].some((e) => e.textContent.includes(%s))`, selector, text) == "true"
		return shown
	})
}

// click presses the link or the button with that text.
func (b *browser) click(text string) {
	b.site.t.Helper()
	b.shows("main a, main button", text)
	b.do(chromedp.Click(chromedp.Search(fmt.Sprintf(`(//main//*[self::a or self::button][normalize-space()=%q])[1]`, text))))
}

// fill replaces the content of a field by typing.
func (b *browser) fill(selector, text string) {
	b.site.t.Helper()
	b.shows(selector, "")
	b.value(`document.querySelector(%s).value = ""`, selector)
	b.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}
