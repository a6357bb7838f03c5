package tool

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Hive is a script or a query for the hive program, which is the Hive CLI or, from Hive 4 on, beeline.
type Hive struct {
	// Script is the path of a file. Exactly one of Script and Query is set.
	Script, Query string
	Conf          Properties
	// Vars are NAME=VALUE.
	Vars []string
	Args []string
}

func (h Hive) Invocation() (Invocation, error) {
	args, err := h.arguments()
	return HiveWith(args), err
}

// HiveWith runs the Hive CLI with arguments that are already made.
func HiveWith(args []string) Invocation {
	in := Invocation{
		Program: HiveProgram, Args: slices.Clone(args), Relation: Driven, Passwords: passwordsIn(args),
		Tagging: Tagging{Option: "--hiveconf", Names: []string{mapReduceTags, tezTags}},
	}
	in.moveQueryToFile()
	return in
}

// moveQueryToFile turns -e into -f. From Hive 4 on hive is beeline, which reads the text of -e as a single line, and so
// drops everything after a comment.
func (in *Invocation) moveQueryToFile() {
	at := slices.Index(in.Args, "-e")
	if at < 0 || at == len(in.Args)-1 {
		return
	}
	query := strings.TrimSpace(in.Args[at+1])
	if !strings.HasSuffix(query, ";") {
		query += "\n;"
	}
	in.Args[at], in.Args[at+1] = "-f", in.inFile("query.hql", query+"\n")
}

func (h Hive) arguments() (args arguments, err error) {
	if (h.Script == "") == (h.Query == "") {
		return nil, errors.New("a Hive job needs one thing to run: give it either a script or a query")
	}
	args.each("--hiveconf", h.Conf.Pairs())
	args.option("-f", h.Script)
	args.option("-e", h.Query)
	args.each("--hivevar", h.Vars)
	args.add(h.Args...)
	return args, checkPairs("the Hive variable", h.Vars)
}

// Beeline is a script or a query for HiveServer2.
type Beeline struct {
	Hive
	// URL is a JDBC URL, and Driver is the class name of a JDBC driver.
	URL, User, Password, Driver string
	PasswordFile                string
}

// Given a bare NAME for its URL, beeline reads the URL from the variable BEELINE_URL_NAME.
const (
	beelineURLPrefix = "BEELINE_URL_"
	urlWithPassword  = "WITH_PASSWORD"
)

// Invocation keeps the passwords off the command line.
func (b Beeline) Invocation() (Invocation, error) {
	rest, err := b.arguments()
	err = cmp.Or(checkOperand("the JDBC URL", b.URL), err)
	in := Invocation{Program: BeelineProgram, Relation: Served, Passwords: passwordsIn([]string{b.URL})}
	if len(in.Passwords) > 0 {
		in.Env, b.URL = map[string]string{beelineURLPrefix + urlWithPassword: b.URL}, urlWithPassword
	}
	if b.Password != "" {
		in.Passwords, b.PasswordFile = append(in.Passwords, b.Password), in.inFile("password", b.Password)
	}
	var args arguments
	args.option("-u", b.URL)
	args.option("-n", b.User)
	args.option("-w", b.PasswordFile)
	args.option("-d", b.Driver)
	args.add(rest...)
	in.Args, in.Passwords = args, append(in.Passwords, passwordsIn(rest, "-p")...)
	in.moveQueryToFile()
	return in, err
}

// embeddedHive is the URL with which beeline runs Hive in its own process, as the Hive CLI did.
const embeddedHive = "jdbc:hive2://"

var serverConnection = lazy.Regexp(`Connecting to jdbc:\w+://[^/;\s]`)

// beelineSigns are the signs in its output that the hive program is beeline, as it is from Hive 4 on.
type beelineSigns struct {
	// attempted is set once beeline has tried to connect or to run a statement, and connected once it has a session.
	attempted, connected bool
	// unconfigured means that beeline knows of no server, and tagRefused that its server does not let a tag be set.
	unconfigured, tagRefused bool
}

func (h *beelineSigns) read(line string) {
	h.connected = h.connected || strings.Contains(line, "Connected to: ")
	h.attempted = h.attempted || strings.Contains(line, "Connecting to jdbc:") || strings.Contains(line, "Error: ")
	h.unconfigured = h.unconfigured || !h.attempted && strings.HasSuffix(strings.TrimSpace(line), "No current connection")
	refusesTag := strings.Contains(line, "Cannot modify "+tezTags) || strings.Contains(line, "Cannot modify "+mapReduceTags)
	h.tagRefused = h.tagRefused || !h.connected && refusesTag
}

// Amend returns a corrected invocation for a hive program that failed to get a session, and so ran no statement. reason
// explains the retry for the log, and is empty if the program must not be run again.
func (s *ClientState) Amend(in Invocation) (amended Invocation, reason string) {
	switch {
	case s.hive.tagRefused && len(in.Tagging.Names) > 0:
		in.Tagging = Tagging{}
		return in, "HiveServer2 does not let its jobs be tagged"
	case s.hive.unconfigured && !slices.Contains(in.Args, "-u"):
		in.Args = slices.Concat([]string{"-u", embeddedHive}, in.Args)
		return in, "hive is beeline, and knows of no server, so it is to run Hive itself"
	default:
		return in, ""
	}
}
