package template

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

type quoting int

const (
	unquoted quoting = iota
	// expanded means double quotes or a here-document, where the shell expands a variable but does not split it.
	expanded
	singleQuoted
	dollarQuoted
	// quotedDocument is a here-document with a quoted delimiter, which is rewritten to one without.
	quotedDocument
	// arithmetic is inside $(( )) and the like, where quotes are not allowed.
	arithmetic
	comment
	// forbidden marks a place where the shell expands no variable, such as a function's name, so no value fits.
	forbidden
)

type numberContext int

const (
	anyText numberContext = iota
	// computed marks a place where bash evaluates text as arithmetic, which can run commands.
	computed
	inBraceRange
)

// place says how the shell reads a part of a script.
type place struct {
	quoting     quoting
	number      numberContext
	inBackticks bool
	// reader names the program that reads this text as code.
	reader string
	// assigned names the variable that this text is assigned to.
	assigned string
}

// reference returns shell code that expands variable without splitting it. The ? in ${name?} makes the shell fail if
// the variable is unset, as it is when a function's text is sent to another shell.
func (p place) reference(variable string) string {
	expansion := "${" + variable + "?}"
	switch p.quoting {
	case unquoted:
		return `"` + expansion + `"`
	case singleQuoted:
		return `'"` + expansion + `"'`
	case dollarQuoted:
		return `'"` + expansion + `"$'`
	default:
		return expansion
	}
}

// enter returns the place of child, given that of its parent.
func (p place) enter(parent, child syntax.Node) place {
	switch n := parent.(type) {
	case *syntax.CmdSubst:
		return place{inBackticks: p.inBackticks || n.Backquotes}
	case *syntax.ProcSubst:
		return place{inBackticks: p.inBackticks}
	case *syntax.DblQuoted:
		p.quoting = expanded
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop:
		return p.computed(arithmetic)
	case *syntax.LetClause:
		return p.computed(unquoted)
	case *syntax.BinaryTest:
		if slices.Contains([]syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}, n.Op) {
			return p.computed(unquoted)
		}
	case *syntax.ParamExp:
		return p.enterExpansion(n, child)
	case *syntax.Redirect:
		return p.enterRedirect(n, child)
	case *syntax.Assign:
		if child == n.Index {
			return p.computed(arithmetic)
		}
		if n.Name != nil {
			p.assigned = n.Name.Value
		}
	case *syntax.ArrayElem:
		if child == n.Index {
			return p.computed(arithmetic)
		}
	case *syntax.DeclClause:
		if strings.Contains(declarationFlags(n), "i") {
			return p.computed(unquoted)
		}
	case *syntax.FuncDecl:
		if child == n.Name {
			p.quoting = forbidden
		}
	case *syntax.WordIter:
		if child == n.Name {
			p.quoting = forbidden
		}
		p.assigned = n.Name.Value
	}
	return p
}

func (p place) computed(quoting quoting) place {
	return place{quoting: quoting, number: computed, inBackticks: p.inBackticks}
}

func (p place) enterExpansion(n *syntax.ParamExp, child syntax.Node) place {
	switch {
	case child == n.Index, n.Slice != nil && (child == n.Slice.Offset || child == n.Slice.Length):
		return p.computed(arithmetic)
	case child == n.Param:
		p.quoting = forbidden
	case n.Repl != nil, n.Exp != nil && isPattern(n.Exp.Op):
		// A pattern needs quotes of its own, even within double quotes.
		p.quoting = unquoted
	}
	return p
}

func (p place) enterRedirect(n *syntax.Redirect, child syntax.Node) place {
	switch {
	case child == n.Hdoc && hasQuotedDelimiter(n):
		p.quoting = quotedDocument
	case child == n.Hdoc:
		p.quoting = expanded
	case n.Op == syntax.Hdoc || n.Op == syntax.DashHdoc:
		p.quoting = forbidden
	case n.Op == syntax.DplIn || n.Op == syntax.DplOut:
		// Bash expands the word after >& a second time, unless it is a number.
		return p.computed(unquoted)
	}
	return p
}

// inside returns the place of the text of leaf.
func (p place) inside(leaf syntax.Node) place {
	switch n := leaf.(type) {
	case *syntax.Comment:
		p.quoting = comment
	case *syntax.SglQuoted:
		// In "${x:-'a'}" the single quotes are text.
		if p.quoting == unquoted || p.quoting == arithmetic {
			p.quoting = singleQuoted
			if n.Dollar {
				p.quoting = dollarQuoted
			}
		}
	}
	return p
}

func hasQuotedDelimiter(n *syntax.Redirect) bool {
	word := n.Word.Lit()
	return word == "" || strings.Contains(word, `\`)
}

func isPattern(op syntax.ParExpOperator) bool { return strings.ContainsAny(op.String(), "#%^,") }

func declarationFlags(n *syntax.DeclClause) string {
	var flags strings.Builder
	for _, argument := range n.Args {
		if argument.Name != nil || argument.Value == nil || !strings.HasPrefix(argument.Value.Lit(), "-") {
			break
		}
		flags.WriteString(argument.Value.Lit())
	}
	return flags.String()
}
