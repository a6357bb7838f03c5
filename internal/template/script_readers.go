package template

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// asCommand is the entry in codeReaders for a word that the shell runs as the name of a program.
const asCommand = "the shell"

// codeReaders maps each part of a script that another program reads as code to that program's name, for warnings. It
// knows only common programs: templates can keep a value safe only from the script's own shell.
type codeReaders map[syntax.Node]string

// interpreter says where a program takes code from.
type interpreter struct {
	// codeFlags are the short options whose value is code, and codeOptions the long ones.
	codeFlags   string
	codeOptions []string
	// valueFlags are the short options that take the next word as a value that is not code.
	valueFlags string
	// fileFlags name a file of code.
	fileFlags string
	// operands says what the words that are not options mean.
	operands operandRole
}

type operandRole int

const (
	// scriptFile means that the first operand is a file of code, and the others are its arguments.
	scriptFile operandRole = iota
	// targets means that the operands name a user or a database, and are not code.
	targets
	// targetThenCode means that the first operand is a host or a database, and the others are code.
	targetThenCode
	// codeThenFiles means that the first operand is code, unless an option gave the code. The rest are files.
	codeThenFiles
	allCode
)

func interpreterOf(program string) (interpreter, bool) {
	if isShell(program) {
		return interpreter{codeFlags: "c", valueFlags: "oO"}, true
	}
	switch strings.TrimRight(program, "0123456789.") {
	case "eval", "trap", "alias":
		return interpreter{operands: allCode}, true
	case "ssh":
		return interpreter{valueFlags: "BbcDEeFIiJLlmOoPpQRSWw", operands: targetThenCode}, true
	case "su":
		return interpreter{codeFlags: "c", codeOptions: []string{"--command"}, operands: targets}, true
	case "python":
		return interpreter{codeFlags: "c", valueFlags: "WX", fileFlags: "m"}, true
	case "perl", "ruby", "node", "Rscript":
		return interpreter{codeFlags: "e", codeOptions: []string{"--eval"}}, true
	case "php":
		return interpreter{codeFlags: "r"}, true
	case "psql":
		return interpreter{codeFlags: "c", codeOptions: []string{"--command"}, fileFlags: "f", operands: targets}, true
	case "mysql", "mariadb", "hive", "beeline", "spark-sql":
		return interpreter{codeFlags: "e", codeOptions: []string{"--execute"}, fileFlags: "f", operands: targets}, true
	case "sqlite", "duckdb":
		return interpreter{codeFlags: "c", operands: targetThenCode}, true
	case "awk", "gawk", "mawk":
		return interpreter{valueFlags: "vF", fileFlags: "f", operands: codeThenFiles}, true
	case "sed":
		return interpreter{codeFlags: "e", codeOptions: []string{"--expression"}, fileFlags: "f", operands: codeThenFiles}, true
	default:
		return interpreter{}, false
	}
}

// isLauncher reports whether a program runs another that is named among its arguments.
func isLauncher(program string) bool {
	return slices.Contains([]string{
		"builtin", "command", "docker", "env", "exec", "find", "flock", "kubectl", "nice", "nohup", "podman",
		"sshpass", "sudo", "timeout", "uv", "xargs",
	}, program)
}

func codeFix(reader string) string {
	const accept = "; raw(...) accepts the risk"
	switch reader {
	case "ssh":
		return `quote it for the other shell with "$(printf %q ...)"` + accept
	case "psql", "mysql", "mariadb", "sqlite3":
		return "use a sql task, which binds values" + accept
	default:
		return "pass it as an argument or in an environment variable" + accept
	}
}

// visit marks the children of node that a program reads as code.
func (c codeReaders) visit(node syntax.Node) {
	switch n := node.(type) {
	case *syntax.Stmt:
		if program := c.markArguments(n); program != "" {
			c.markInput(n, program)
		}
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			c.markPiped(n.X, c.markArguments(n.Y))
		}
	case *syntax.UnaryTest:
		if n.Op == syntax.TsVarSet {
			c[n.X] = "[[ -v ]]"
		}
	case *syntax.DeclClause:
		// Bash evaluates the subscript in a name, and text in parentheses that is declared an array.
		reparsed := strings.ContainsAny(declarationFlags(n), "aAn")
		for _, argument := range n.Args {
			if argument.Value != nil && (reparsed || (argument.Naked && !startsWithName(argument.Value))) {
				c[argument.Value] = n.Variant.Value
			}
		}
	}
}

// markArguments marks the words of a command that are code. It returns the program's name if stdin is code too.
func (c codeReaders) markArguments(statement *syntax.Stmt) string {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return ""
	}
	if first := leadingText(call.Args[0]); first != "" && strings.Trim(first, filler) == "" {
		c[call.Args[0]] = asCommand
	}
	for i, word := range call.Args {
		program := path.Base(word.Lit())
		if in, ok := interpreterOf(program); ok {
			code, readsInput := in.read(call.Args[i+1:])
			for _, word := range code {
				c[word] = program
			}
			if readsInput {
				return program
			}
			break
		}
		if i == 0 && !isLauncher(program) {
			break
		}
	}
	return ""
}

func (c codeReaders) markInput(statement *syntax.Stmt, program string) {
	for _, redirect := range statement.Redirs {
		if redirect.Hdoc != nil {
			c[redirect.Hdoc] = program
		} else if redirect.Op == syntax.WordHdoc {
			c[redirect.Word] = program
		}
	}
}

// markPiped marks the text that echo, printf or cat passes on to program.
func (c codeReaders) markPiped(statement *syntax.Stmt, program string) {
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || program == "" || len(call.Args) == 0 {
		return
	}
	switch call.Args[0].Lit() {
	case "cat":
		c.markInput(statement, program)
	case "echo", "printf":
		for _, word := range call.Args[1:] {
			c[word] = program
		}
	}
}

// read returns the arguments that are code, and whether the code comes from standard input.
func (in interpreter) read(arguments []*syntax.Word) (code []*syntax.Word, readsInput bool) {
	if in.operands == allCode {
		return arguments, false
	}
	var operands []*syntax.Word
	hasCode := false
	for i := 0; i < len(arguments); i++ {
		text := leadingText(arguments[i])
		option, _, joined := strings.Cut(text, "=")
		switch {
		case in.operands == scriptFile && (text == "-" || text == "-s"):
			return code, !hasCode
		case !strings.HasPrefix(text, "-") || (len(operands) > 0 && in.operands == scriptFile) || len(operands) > 1 && in.operands == targetThenCode:
			operands = append(operands, arguments[i])
		case slices.Contains(in.codeOptions, option) || endsInFlag(text, in.codeFlags):
			if !joined {
				i++
			}
			code, hasCode = append(code, arguments[min(i, len(arguments)-1)]), true
		case endsInFlag(text, in.fileFlags):
			i, hasCode = i+1, true
		case endsInFlag(text, in.valueFlags):
			i++
		}
	}
	return in.readOperands(code, operands, hasCode)
}

func (in interpreter) readOperands(code, operands []*syntax.Word, hasCode bool) ([]*syntax.Word, bool) {
	switch {
	case in.operands == codeThenFiles && !hasCode:
		return operands[:min(1, len(operands))], false
	case in.operands == targetThenCode && len(operands) > 1:
		_, runsInterpreter := interpreterOf(path.Base(operands[1].Lit()))
		return append(code, operands[1:]...), runsInterpreter
	default:
		return code, !hasCode && (in.operands != scriptFile || len(operands) == 0)
	}
}

// endsInFlag reports whether word is a run of short options, such as -ec, whose last is among flags.
func endsInFlag(word, flags string) bool {
	return len(word) > 1 && word[1] != '-' && strings.Contains(flags, word[len(word)-1:])
}

// leadingText returns the text of the first part of a word, without its quotes.
func leadingText(word *syntax.Word) string {
	parts := word.Parts
	if quoted, ok := parts[0].(*syntax.DblQuoted); ok && len(quoted.Parts) > 0 {
		parts = quoted.Parts
	}
	switch part := parts[0].(type) {
	case *syntax.Lit:
		return part.Value
	case *syntax.SglQuoted:
		return part.Value
	default:
		return ""
	}
}

// startsWithName reports whether a word such as "name=value" spells out its name.
func startsWithName(word *syntax.Word) bool {
	name, _, found := strings.Cut(leadingText(word), "=")
	return found && syntax.ValidName(name)
}
