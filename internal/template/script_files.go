package template

import (
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// FileUse says what a command does with a file.
type FileUse int

const (
	Reads FileUse = iota
	Executes
	Enters
)

// NeededFile is a file or a folder that must be there when a script starts.
type NeededFile struct {
	// Path is relative to the folder in which the script starts.
	Path string
	Use  FileUse
	// Offset counts bytes from the start of the script.
	Offset int
}

var (
	// harmlessCommands make no files, and leave the working directory alone.
	harmlessCommands = []string{":", "[", "cat", "date", "echo", "hostname", "id", "ls", "printf", "pwd", "set", "sleep", "test", "trap", "true", "umask", "whoami"}
	interpreters     = []string{"bash", "node", "perl", "php", "python", "Rscript", "ruby", "sh"}
)

// FilesOfScript returns the files that a shell script is certain to need. It reads no further than the first command
// that could make or change a file, or that may not run.
func FilesOfScript(source string) []NeededFile {
	script, err := parseShell(FillHoles(source, func(hole string) string { return "$" + strings.Repeat("v", len(hole)-1) }))
	if err != nil {
		return nil
	}
	finder := fileFinder{dir: "."}
	finder.statements(script.Stmts)
	return finder.files
}

// FilesOfArguments is FilesOfScript for a program and its arguments. An argument that is not known is "". Offset is
// the index of an argument.
func FilesOfArguments(args []string) (files []NeededFile) {
	for i, arg := range args {
		isInterpreter := slices.Contains(interpreters, strings.TrimRight(path.Base(args[0]), "0123456789."))
		switch {
		case i == 0 && strings.Contains(arg, "/") && !path.IsAbs(arg):
			return []NeededFile{{Path: arg, Use: Executes}}
		case i == 0 || isInterpreter && strings.HasPrefix(arg, "-") && strings.Trim(arg, "-ux") == "":
		case isInterpreter && path.Ext(arg) != "" && arg[0] != '-':
			return []NeededFile{{Path: arg, Offset: i}}
		case args[0] == "cat" && arg != "" && arg[0] != '-':
			files = append(files, NeededFile{Path: arg, Offset: i})
		case (args[0] == "source" || args[0] == ".") && i == 1 && (strings.Contains(arg, "/") || strings.HasPrefix(arg, ".")):
			// The shell looks for any other name on PATH.
			return []NeededFile{{Path: arg, Offset: i}}
		default:
			return files
		}
	}
	return files
}

type fileFinder struct {
	files []NeededFile
	// dir is the folder that the script has changed to with cd.
	dir string
	// done is set once the rest of the script may not run, or may find other files than those at its start.
	done bool
}

func (f *fileFinder) statements(list []*syntax.Stmt) {
	for _, statement := range list {
		f.statement(statement)
	}
}

func (f *fileFinder) statement(s *syntax.Stmt) {
	if f.done = f.done || s.Negated; f.done {
		return
	}
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		f.done = command.Op == syntax.OrStmt
		f.statement(command.X)
		f.done = f.done || command.Op == syntax.AndStmt && isProbe(command.X)
		f.statement(command.Y)
	case *syntax.CallExpr:
		f.substitutions(command)
		for _, redirect := range s.Redirs {
			if redirect.Op == syntax.RdrIn {
				f.need(typedText(redirect.Word), Reads, redirect.Word)
			}
		}
		f.call(command.Args)
	case *syntax.DeclClause:
		f.substitutions(command)
	case *syntax.FuncDecl:
		f.done = command.Name == nil || slices.Contains(harmlessCommands, command.Name.Value)
	default:
		f.done = true
	}
	for _, redirect := range s.Redirs {
		isFile := redirect.Op != syntax.DplOut && redirect.Op != syntax.RdrIn && redirect.Hdoc == nil
		if target := typedText(redirect.Word); isFile && target != "/dev/null" && !isOutputFile(redirect.Word) {
			f.done = true
		}
	}
}

// isProbe reports whether a statement ends in a test, after which the other side of && may not run.
func isProbe(s *syntax.Stmt) bool {
	switch command := s.Cmd.(type) {
	case *syntax.BinaryCmd:
		return isProbe(command.Y)
	case *syntax.CallExpr:
		return len(command.Args) > 0 && slices.Contains([]string{"[", "test", "ls"}, typedText(command.Args[0]))
	default:
		return false
	}
}

// isOutputFile reports whether the word is $TIDEWAY_OUTPUT, which is no file of the DAG's.
func isOutputFile(word *syntax.Word) (found bool) {
	syntax.Walk(word, func(node syntax.Node) bool {
		variable, ok := node.(*syntax.ParamExp)
		found = found || ok && variable.Param != nil && variable.Param.Value == "TIDEWAY_OUTPUT"
		return true
	})
	return found
}

// substitutions looks at the commands in $( ) and <( ), which run before the one that they are part of.
func (f *fileFinder) substitutions(command syntax.Command) {
	syntax.Walk(command, func(node syntax.Node) bool {
		switch inner := node.(type) {
		case *syntax.CmdSubst:
			dir := f.dir
			f.statements(inner.Stmts)
			f.dir = dir
		case *syntax.ProcSubst:
			f.done = true
		case *syntax.ParamExp:
			// The command in a default such as ${A:-$(./a.sh)} does not always run.
			f.done = f.done || inner.Exp != nil && inner.Exp.Word != nil && slices.ContainsFunc(inner.Exp.Word.Parts, isSubstitution)
		default:
			return true
		}
		return false
	})
}

func isSubstitution(part syntax.WordPart) bool {
	_, is := part.(*syntax.CmdSubst)
	return is
}

func (f *fileFinder) call(words []*syntax.Word) {
	if len(words) > 1 && typedText(words[0]) == "exec" {
		words = words[1:]
	}
	args := make([]string, len(words))
	for i, word := range words {
		args[i] = typedText(word)
	}
	if len(args) == 2 && args[0] == "cd" && args[1] != "" && args[1] != "-" && !path.IsAbs(args[1]) {
		f.need(args[1], Enters, words[1])
		f.dir = path.Join(f.dir, args[1])
		return
	}
	for _, file := range FilesOfArguments(args) {
		f.need(file.Path, file.Use, words[file.Offset])
	}
	// After set +e a missing file need not fail the task.
	f.done = f.done || len(args) > 0 && (!slices.Contains(harmlessCommands, args[0]) || args[0] == "set" && slices.Contains(args, "+e"))
}

func (f *fileFinder) need(file string, use FileUse, at *syntax.Word) {
	if f.done || file == "" || path.IsAbs(file) {
		return
	}
	if f.dir != "." {
		file = path.Join(f.dir, file)
	}
	f.files = append(f.files, NeededFile{Path: file, Use: use, Offset: int(at.Pos().Offset())})
}

// typedText returns the value of a word, or "" if the shell would expand any of it.
func typedText(word *syntax.Word) string {
	var text strings.Builder
	for _, part := range word.Parts {
		if quoted, ok := part.(*syntax.DblQuoted); ok && len(quoted.Parts) == 1 {
			part = quoted.Parts[0]
		}
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		default:
			return ""
		}
	}
	if strings.ContainsAny(text.String(), `*?]{~\$`) {
		return ""
	}
	return text.String()
}
