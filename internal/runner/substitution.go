package runner

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// assignSubstitutionsFirst rewrites the commands of a script that print to $TIDEWAY_OUTPUT, so that
//
//	echo "rows=$(./count.sh)" >> "$TIDEWAY_OUTPUT"
//
// fails when count.sh does. A shell ignores the status of a $( ) in an argument, and the task would succeed with an
// empty output. It does not ignore the status in an assignment, so each $( ) is first assigned to a variable.
// Every command stays on its line.
func assignSubstitutionsFirst(script string) string {
	if !strings.Contains(script, "TIDEWAY_OUTPUT") || !strings.Contains(script, "$(") {
		return script
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return script
	}
	source := func(node syntax.Node) string { return script[node.Pos().Offset():node.End().Offset()] }
	var rewritten strings.Builder
	var copied uint
	for _, call := range printsToOutputs(file, source) {
		substitutions := checkedSubstitutions(call)
		// A command that reads $? is left alone, since an assignment before it would change $?.
		if len(substitutions) == 0 || strings.Contains(source(call), "$?") {
			continue
		}
		rewritten.WriteString(script[copied:call.Pos().Offset()] + "{ ")
		copied = call.Pos().Offset()
		var command strings.Builder
		for i, substitution := range substitutions {
			fmt.Fprintf(&rewritten, "_tideway_output_%d=%s; ", i, source(substitution))
			fmt.Fprintf(&command, "%s${_tideway_output_%d}", script[copied:substitution.Pos().Offset()], i)
			copied = substitution.End().Offset()
		}
		rewritten.WriteString(command.String() + script[copied:call.End().Offset()] + "; }")
		copied = call.End().Offset()
	}
	return rewritten.String() + script[copied:]
}

// printsToOutputs finds each echo and printf that is redirected or piped to $TIDEWAY_OUTPUT, by itself or within a block.
func printsToOutputs(file *syntax.File, source func(syntax.Node) string) (calls []*syntax.CallExpr) {
	var redirectedUntil uint
	syntax.Walk(file, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if !isStatement {
			_, isSubstitution := node.(*syntax.CmdSubst)
			return !isSubstitution
		}
		namesOutputs := func(node syntax.Node) bool { return strings.Contains(source(node), "TIDEWAY_OUTPUT") }
		pipe, isBinary := statement.Cmd.(*syntax.BinaryCmd)
		if isBinary && pipe.Op == syntax.Pipe && namesOutputs(pipe.Y) ||
			slices.ContainsFunc(statement.Redirs, func(r *syntax.Redirect) bool { return namesOutputs(r.Word) }) {
			redirectedUntil = max(redirectedUntil, statement.End().Offset())
		}
		call, isCall := statement.Cmd.(*syntax.CallExpr)
		// Skip a command with a redirection before its last argument: the rewrite wraps it in braces, which forbid
		// that.
		if isCall && call.Pos().Offset() < redirectedUntil && runsOneOf(call, "echo", "printf") &&
			(len(statement.Redirs) == 0 || statement.Redirs[0].Pos().After(call.Args[len(call.Args)-1].Pos())) {
			calls = append(calls, call)
		}
		return !isCall
	})
	return calls
}

// checkedSubstitutions returns the $( ) in a command for which a nonzero exit status means a real failure.
func checkedSubstitutions(call *syntax.CallExpr) (found []*syntax.CmdSubst) {
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst:
			if !node.Backquotes && !answersByStatus(node) {
				found = append(found, node)
			}
			return false
		case *syntax.ParamExp, *syntax.ProcSubst:
			// The $( ) of ${x:-$(y)} may not be meant to run.
			return false
		default:
			return true
		}
	})
	return found
}

// answersByStatus reports whether a $( ) may have a nonzero exit status when all is well. grep does when no line
// matches, and head makes the program before it fail. A script that discards a program's errors expects failures too,
// as in $(ls *.csv 2>/dev/null | wc -l).
func answersByStatus(substitution *syntax.CmdSubst) (answers bool) {
	syntax.Walk(substitution, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			answers = answers || runsOneOf(node, "grep", "egrep", "zgrep", "diff", "cmp", "expr", "head", "test", "[")
		case *syntax.Redirect:
			answers = answers || node.N != nil && node.N.Value == "2" && node.Word.Lit() == "/dev/null"
		case *syntax.TestClause:
			answers = true
		}
		return !answers
	})
	return answers
}

func runsOneOf(call *syntax.CallExpr, programs ...string) bool {
	return len(call.Args) > 0 && len(call.Args[0].Parts) == 1 && slices.Contains(programs, call.Args[0].Lit())
}
