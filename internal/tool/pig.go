package tool

import "cmp"

type Pig struct {
	Script string
	// Conf is passed as -D options. PropertyFile names a file with further properties.
	Conf         Properties
	PropertyFile string
	// Params are NAME=VALUE.
	Params, ParamFiles []string
	Args               []string
}

func (p Pig) Invocation() (Invocation, error) {
	// Pig takes -D only before its other options.
	var args arguments
	for _, pair := range p.Conf.Pairs() {
		args.add("-D" + pair)
	}
	args.option("-propertyFile", p.PropertyFile)
	args.add("-file", p.Script)
	args.each("-param", p.Params)
	args.each("-param_file", p.ParamFiles)
	args.add(p.Args...)
	return PigWith(args), cmp.Or(checkOperand("the Pig script", p.Script), checkPairs("the Pig parameter", p.Params))
}

// PigWith runs Pig with arguments that are already made.
func PigWith(args []string) Invocation {
	return Invocation{Program: PigProgram, Args: args, Relation: Driven, Passwords: passwordsIn(args), Tagging: Tagging{Names: []string{mapReduceTags, tezTags}}}
}
