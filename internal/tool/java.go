package tool

import (
	"errors"
	"strings"
)

// HadoopClasspath says whether a Java program gets Hadoop's classes and configuration.
type HadoopClasspath int

const (
	WithoutHadoop HadoopClasspath = iota
	WithHadoop
	WithHadoopIfInstalled
)

// Java is a main class, or a jar that names one.
type Java struct {
	// With a Class, a Jar is the first entry of the classpath.
	Class, Jar string
	Classpath  []string
	Hadoop     HadoopClasspath
	// Options are for the JVM. Properties become -D options after the classpath.
	Options    []string
	Properties Properties
	Args       []string
}

func (j Java) Invocation() (Invocation, error) {
	in, args := Invocation{Program: JavaProgram, Hadoop: j.Hadoop}, arguments(nil)
	args.add(j.Options...)
	main, err := []string{j.Class}, checkOperand("the main class", j.Class)
	classpath := j.Classpath
	switch extended := len(classpath) > 0 || j.Hadoop != WithoutHadoop; {
	case j.Class == "" && j.Jar != "" && extended:
		err = errors.New("java ignores the classpath when it runs a jar: name the main class too")
	case j.Class == "" && j.Jar != "":
		main, err = []string{"-jar", j.Jar}, checkOperand("the jar", j.Jar)
	case j.Jar != "":
		classpath = append([]string{j.Jar}, classpath...)
	case len(classpath) == 0 && extended:
		classpath = []string{"."}
	}
	if len(classpath) > 0 {
		args.add("-cp", strings.Join(classpath, ":"))
		in.ClasspathAt = len(args) - 1
	}
	for _, pair := range j.Properties.Pairs() {
		args.add("-D" + pair)
	}
	args.add(main...)
	args.add(j.Args...)
	in.Args, in.Passwords = args, passwordsIn(args)
	return in, err
}
