package tool

import (
	"cmp"
	_ "embed" // for the supervisor
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// SSH is a command on another host.
type SSH struct {
	// Host may begin with USER@.
	Host, User, Port string
	// Identity is the file of a private key.
	Identity string
	// Options are settings as ssh_config names them, such as ConnectTimeout.
	Options Properties
	// Command is text for the remote shell, which splits and expands it. Each of Args follows it as one word.
	Command string
	Args    []string
	// Plain runs the command in the login shell with no options, and leaves its background processes running.
	Plain bool
}

func (s SSH) Invocation() (Invocation, error) {
	// Of two values for an option ssh takes the first. So Options can override the defaults after them, but not
	// BatchMode. -T is needed because a terminal would echo the script, with its values.
	args := arguments{"-T", "-o", "BatchMode=yes"}
	args.each("-o", s.Options.Pairs())
	args.add("-o", "StrictHostKeyChecking=yes", "-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15")
	// A master connection would be stopped with this task, and cut off every other task that had come to share it.
	args.add("-o", "ControlMaster=no")
	args.option("-p", s.Port)
	args.option("-i", s.Identity)
	host, line := s.Host, s.Command
	if s.User != "" {
		host = s.User + "@" + host
	}
	if len(s.Args) > 0 {
		line = strings.TrimPrefix(line+" "+Quote(s.Args...), " ")
	}
	args.add(host)

	// The host and the command are checked because ssh looks for options after the host too, and may pass the host to
	// the shell of a ProxyCommand.
	err := cmp.Or(checkOperand("the host", host[strings.LastIndexByte(host, '@')+1:]), checkOperand("the host", host), checkOperand("the remote command", line))
	if strings.ContainsFunc(host, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-@:%[]", c)
	}) {
		err = fmt.Errorf("%.60q cannot name a host: write HOST or USER@HOST", host)
	}
	script := &RemoteScript{Text: line, Plain: s.Plain}
	return Invocation{Program: SSHProgram, Args: args, Remote: script, Passwords: passwordsIn(script.words())}, err
}

//go:embed supervise.sh
var supervisor string

// RemoteBootstrap is the command that ssh is given in place of a script. It runs the first line of its input, and
// fails if that line is not whole. Login shells that are not POSIX can start it too.
const RemoteBootstrap = `sh -c 'IFS= read -r line && eval "$(printf %b "$line")"'`

const (
	// RemoteHeartbeat is the pause between the lines that tell a host that the worker is still there.
	RemoteHeartbeat = 10 * time.Second
	remoteSilence   = 6 * RemoteHeartbeat
	// remoteErrorPrefix begins the line in which the supervisor says why it has failed.
	remoteErrorPrefix = "tideway: on the host, "
)

// RemoteScript is what ssh runs on a host. It travels on standard input, so no list of processes shows its values.
type RemoteScript struct {
	Text string
	// Plain runs the script in the login shell with no options, and leaves its background processes running.
	Plain bool
}

// Supervision holds the rules that the worker would apply to a local script, for the supervisor on the host.
type Supervision struct {
	// TaskKey is the same in all attempts of a task, and in no other task. It is part of a file's name.
	TaskKey   string
	Grace     time.Duration
	Leftovers dag.Leftovers
	// Env holds the variables that are the task's own, and not the worker's.
	Env Properties
}

// Input returns the line to send to RemoteBootstrap. The caller must keep stdin open, since EOF stops the script.
func (r RemoteScript) Input(s Supervision) string {
	leftovers := cmp.Or(string(s.Leftovers), "fail")
	script := r.Text
	if r.Plain {
		leftovers = "leave"
	} else {
		script = r.exports(s.Env) + script
	}
	program := fmt.Sprintf("script=%s key=%s grace=%d silence=%.0f leftovers=%s plain=%t piped=%t\n%s", Quote(script), Quote(s.TaskKey),
		s.Grace.Milliseconds()/100, remoteSilence.Seconds(), Quote(leftovers), r.Plain, r.hasPipe(), supervisor)
	var line strings.Builder
	for _, c := range []byte(program) {
		if c < ' ' || c > '~' || c == '\\' {
			fmt.Fprintf(&line, `\0%03o`, c)
		} else {
			line.WriteByte(c)
		}
	}
	return line.String() + "\n"
}

// exports returns commands that set the variables which the script names, unless the host has set them. No other
// variable is sent, since it may be a secret or a path that is meant for the worker.
func (r RemoteScript) exports(env Properties) string {
	var commands strings.Builder
	sent := map[string]bool{}
	for _, match := range variableUse().FindAllStringSubmatch(r.Text, -1) {
		name := match[1]
		if value, set := env[name]; set && !sent[name] {
			sent[name] = true
			fmt.Fprintf(&commands, `[ -n "${%s+set}" ] || export %[1]s=%s; `, name, Quote(value))
		}
	}
	return commands.String()
}

var (
	variableUse  = lazy.Regexp(`\$\{?([A-Za-z_]\w*)`)
	shellWord    = lazy.Regexp(`(?s)(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])+`)
	wordPart     = lazy.Regexp(`(?s)'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^'"\\]+`)
	singleQuoted = lazy.Regexp(`'[^'\n]*'`)
)

// hasPipe guesses whether the script has a pipeline. A | in a comment or in a case pattern gives a false positive.
func (r RemoteScript) hasPipe() bool {
	return strings.Contains(strings.ReplaceAll(singleQuoted().ReplaceAllString(r.Text, ""), "||", ""), "|")
}

// words returns roughly what the shell makes of the script's words, with the variables that it assigns filled in.
func (r RemoteScript) words() (words []string) {
	variables := Properties{}
	for _, written := range shellWord().FindAllString(r.Text, -1) {
		word := unquote(written, variables)
		if name, value, assigns := strings.Cut(word, "="); assigns {
			variables[name] = value
		}
		words = append(words, word)
	}
	return words
}

func (r RemoteScript) shown(passwords []string) string {
	return shellWord().ReplaceAllStringFunc(r.Text, func(written string) string {
		word := unquote(written, nil)
		if masked := mask(word, passwords); masked != word {
			return masked
		}
		return written
	})
}

func unquote(word string, variables Properties) string {
	return wordPart().ReplaceAllStringFunc(word, func(part string) string {
		switch part[0] {
		case '\'':
			return part[1 : len(part)-1]
		case '\\':
			return part[1:]
		case '"':
			part = part[1 : len(part)-1]
		}
		return os.Expand(part, func(name string) string { return cmp.Or(variables[name], "$"+name) })
	})
}
