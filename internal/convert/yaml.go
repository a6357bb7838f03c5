package convert

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// encode returns the content of the DAG's file. files holds the patterns for its "files" key.
func (d *DAG) encode(files []string) ([]byte, error) {
	shared := d.shared()
	root := newMapping().set("id", optional(d.ID)).set("paused", flag(d.Paused)).set("schedule", optional(d.Schedule))
	if d.Quartz != "" {
		root.set("schedule", newMapping().set("quartz", text(d.Quartz)).inline())
	}
	root.set("timezone", optional(d.Timezone)).set("start_date", date(d.Start)).set("end_date", date(d.End)).set("catchup", d.Catchup.node())
	root.set("max_active_runs", count(d.MaxActiveRuns)).set("overlap", optional(d.Overlap))
	root.set("max_active_tasks", count(d.MaxActiveTasks))
	if d.Timeout > 0 {
		root.set("timeout", duration(d.Timeout))
	}
	root.set("on_failure", optional(d.OnFailure)).set("sticky", flag(d.Sticky)).set("files", list(files))
	root.set("notify", sequence(d.Mails, 0, Mail.node)).set("params", params(d.Params)).set("env", texts(escapeEnv(shared.Env), Text.Template))
	root.set("defaults", newMapping().setRetry(shared.Retry).nilIfEmpty())
	tasks := newMapping()
	for _, task := range d.Tasks {
		tasks.set(string(task.ID), task.without(shared).node())
		tasks.Content[len(tasks.Content)-2].HeadComment = singleLine(task.Comment)
	}
	root.set("tasks", tasks.Node).Content[0].HeadComment = singleLine(d.Comment)
	return yaml.Dump(root.Node, yaml.WithIndent(2), yaml.WithLineWidth(-1), yaml.WithUnicode(true), yaml.WithCompactSeqIndent(false))
}

// shared returns the retry settings and constant environment variables that are equal in all tasks that run something,
// so that the file can state them once.
func (d *DAG) shared() (shared Task) {
	commands := slices.DeleteFunc(slices.Clone(d.Tasks), func(t *Task) bool { return len(t.Run) == 0 && slices.Contains([]string{"", "switch", "end"}, t.Kind) })
	if len(commands) < 2 {
		return shared
	}
	shared.Retry, shared.Env = commands[0].Retry, maps.Clone(commands[0].Env)
	for _, task := range commands {
		if task.Retry != shared.Retry {
			shared.Retry = Retry{}
		}
		maps.DeleteFunc(shared.Env, func(name string, value Text) bool {
			own, has := task.Env[name]
			return !has || !slices.Equal(own, value) || LooksLikeTemplate(value.Template())
		})
	}
	return shared
}

func (t Task) without(shared Task) Task {
	if t.Retry == shared.Retry {
		t.Retry = Retry{}
	}
	t.Env = maps.Clone(t.Env)
	for name := range shared.Env {
		delete(t.Env, name)
	}
	return t
}

func (t Task) node() *yaml.Node {
	m := newMapping().set("group", optional(t.Group)).set("depends_on", t.edges())
	m.set("trigger_rule", optional(t.Rule)).set("if", optional(t.If)).set("allow_failure", flag(t.AllowFailure)).setRetry(t.Retry)
	t.Cwd, t.Env = t.Cwd.escapeEnv(), escapeEnv(t.Env)
	write := Text.Template
	all := Join(slices.AppendSeq([]Text{t.Run, t.Cwd, t.RunAs}, maps.Values(t.Env)), " ")
	if len(t.Webhooks) == 0 && t.Kind == "" && !all.Has(ExpressionPart) && LooksLikeTemplate(all.literals()) {
		write = Text.literals
		m.set("template", &yaml.Node{Kind: yaml.ScalarNode, Value: "false"})
	}
	m.set("run_as", optional(write(t.RunAs))).set("cwd", optional(write(t.Cwd))).set("env", texts(t.Env, write))
	if m.set("for_each", t.ForEach.node()); t.Kind != "" {
		m.set(t.Kind, t.Body.node()).set("message", t.Message.node())
	}
	if t.Timeout > 0 {
		m.set("timeout", duration(t.Timeout))
	}
	return m.set("shell", optional(t.Shell)).set("run", script(write(t.Run))).set("notify", sequence(t.Webhooks, 0, Webhook.node)).Node
}

func escapeEnv(env map[string]Text) map[string]Text {
	escaped := make(map[string]Text, len(env))
	for name, value := range env {
		escaped[name] = value.escapeEnv()
	}
	return escaped
}

func (t Task) edges() *yaml.Node {
	node := list(t.DependsOn)
	for i, from := range t.DependsOn {
		if when := t.When[from]; when != dag.OnResult {
			node.Content[i] = newMapping().set("task", text(from)).set("when", text(when)).inline()
			if len(t.DependsOn) > 1 {
				node.Style = 0
			}
		}
	}
	return node
}

// mapping keeps its keys in the order in which they are set.
type mapping struct{ *yaml.Node }

func newMapping() mapping { return mapping{&yaml.Node{Kind: yaml.MappingNode}} }

// set adds a key, unless value is nil.
func (m mapping) set(key string, value *yaml.Node) mapping {
	if value != nil {
		m.Content = append(m.Content, text(key), value)
	}
	return m
}

func (m mapping) setRetry(retry Retry) mapping {
	if retry.Limit > 0 {
		m.set("retries", count(retry.Limit)).set("retry_delay", duration(retry.Delay)).set("retry_backoff", flag(retry.Backoff))
	}
	return m
}

func (m mapping) inline() *yaml.Node {
	m.Style = yaml.FlowStyle
	return m.Node
}

func (m mapping) nilIfEmpty() *yaml.Node {
	if len(m.Content) == 0 {
		return nil
	}
	return m.Node
}

func text[T ~string](value T) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: string(value)}
}

func optional[T ~string](value T) *yaml.Node {
	if value == "" {
		return nil
	}
	return text(value)
}

// script writes a script as a literal block (|) if it has several lines or would need YAML quotes.
func script(source string) *yaml.Node {
	needsQuotes := strings.Contains(source, ": ") || strings.Contains(source, " #") || strings.IndexAny(source, `'"{`) == 0
	if !strings.Contains(source, "\n") && !needsQuotes {
		return optional(source)
	}
	if !strings.HasSuffix(source, "\n") && !strings.HasSuffix(source, `\`) {
		source += "\n"
	}
	node := text(source)
	node.Style = yaml.LiteralStyle
	return node
}

func count(n int) *yaml.Node {
	if n == 0 {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.Itoa(n)}
}

func flag(on bool) *yaml.Node {
	if !on {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: "true"}
}

func duration(d time.Duration) *yaml.Node { return text(timetable.FormatDuration(d)) }

func date(t time.Time) *yaml.Node {
	if t.IsZero() {
		return nil
	}
	return text(t.UTC().Format(time.RFC3339))
}

// sequence returns nil for no items.
func sequence[T any](items []T, style yaml.Style, node func(T) *yaml.Node) *yaml.Node {
	if len(items) == 0 {
		return nil
	}
	list := &yaml.Node{Kind: yaml.SequenceNode, Style: style}
	for _, item := range items {
		list.Content = append(list.Content, node(item))
	}
	return list
}

func list[T ~string](items []T) *yaml.Node { return sequence(items, yaml.FlowStyle, text) }

func texts(byName map[string]Text, write func(Text) string) *yaml.Node {
	m := newMapping()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		m.set(name, text(write(byName[name])))
	}
	return m.nilIfEmpty()
}

func params(byName map[string]Param) *yaml.Node {
	m := newMapping()
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		switch param := byName[name]; {
		case param.Required:
			m.set(param.Name, newMapping().set("type", text("string")).set("pattern", optional(param.Pattern)).inline())
		case param.Pattern != "":
			m.set(param.Name, newMapping().set("default", text(param.Default)).set("pattern", text(param.Pattern)).inline())
		default:
			m.set(param.Name, text(param.Default))
		}
	}
	return m.nilIfEmpty()
}

func (m Mail) node() *yaml.Node {
	addresses := sequence(m.To, yaml.FlowStyle, func(address string) *yaml.Node { return text(Literal(address).Template()) })
	return newMapping().set("when", list(m.When)).set("email", addresses).Node
}

func (w Webhook) node() *yaml.Node {
	request := newMapping().set("url", text(w.URL.Template())).set("method", text(w.Method))
	request.set("headers", texts(w.Headers, Text.Template)).set("body", optional(w.Body.Template()))
	return newMapping().set("when", list(w.When)).set("webhook", request.Node).Node
}
