package tool

import (
	"cmp"
	"errors"
)

// Hive is a script or a query for the Hive CLI.
type Hive struct {
	// Script is a file. Exactly one of it and Query is set.
	Script, Query string
	Conf          Properties
	// Vars are NAME=VALUE.
	Vars []string
	Args []string
}

// Invocation implements Tool.
func (h Hive) Invocation() (Invocation, error) {
	args, err := h.arguments()
	return HiveWith(args), err
}

// HiveWith runs the Hive CLI with arguments that are already made.
func HiveWith(args []string) Invocation {
	return Invocation{
		Program: HiveProgram, Args: args, Relation: Driven, Passwords: passwordsIn(args),
		Tagging: Tagging{Option: "--hiveconf", Names: []string{mapReduceTags, tezTags}},
	}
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
	// URL is for JDBC, and Driver is a class.
	URL, User, Password, Driver string
	// PasswordFile keeps the password out of the process list.
	PasswordFile string
}

// Invocation implements Tool.
func (b Beeline) Invocation() (Invocation, error) {
	var args arguments
	args.option("-u", b.URL)
	args.option("-n", b.User)
	args.option("-p", b.Password)
	args.option("-w", b.PasswordFile)
	args.option("-d", b.Driver)
	rest, err := b.arguments()
	args.add(rest...)
	return Invocation{Program: BeelineProgram, Args: args, Relation: Served, Passwords: passwordsIn(args, "-p")}, cmp.Or(operand("the JDBC URL", b.URL), err)
}
