package action

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func (a *action) shell() (tool.Tool, error) {
	a.env["OOZIE_ACTION_CONF_XML"] = a.configurationFile()
	if !a.preview {
		a.env["PATH"] = a.dir + ":" + os.Getenv("PATH")
	}
	for _, pair := range a.Body.Texts("env-var") {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" {
			return nil, fatal("JA010", fmt.Errorf("<env-var> %.60q has no name or no value: write NAME=VALUE", name))
		}
		a.env[name] = value
	}
	program, err := a.findExecutable(a.Body.TextOf("exec"))
	return tool.Command{Program: program, Args: a.Body.Texts("argument")}, withCode(codeMainThrew, "exec", err)
}

// findExecutable looks for the base name among the shipped files and on PATH, as Oozie does. It then tries the path as
// written: in a shipped folder or archive, on this host, and in the application.
func (a *action) findExecutable(written string) (string, error) {
	name := path.Base(written)
	if s, shipped := a.findShipped(name); shipped && !s.isArchive() {
		return a.dir + "/" + name, nil
	}
	if a.preview || written == "" {
		return written, nil
	}
	if found, err := exec.LookPath(name); err == nil {
		return found, nil
	}
	top, _, _ := strings.Cut(path.Clean(written), "/")
	if _, shipped := a.findShipped(top); shipped {
		return filepath.Join(a.dir, written), nil
	}
	if found, err := exec.LookPath(written); err == nil && path.IsAbs(written) {
		return found, nil
	}
	if resolved, err := a.Files.ShippedPath(written); err == nil {
		local, _ := resolved.Local()
		if info, err := os.Stat(local); err == nil && !info.IsDir() {
			_, err := a.addShipped("exec", written)
			return a.dir + "/" + name, err
		}
	}
	return "", fmt.Errorf("there is no program %.100q in the application or on the worker's PATH: ship it with <file>, or install it", name)
}

func (a *action) ssh() (tool.Tool, error) {
	args := append(SplitRemoteArgs(strings.Join(a.Body.Texts("args"), " ")), a.Body.Texts("arg")...)
	return tool.SSH{Host: a.Body.TextOf("host"), Command: a.Body.TextOf("command"), Args: args, Plain: true}, nil
}

// SplitRemoteArgs splits the <args> of an ssh action as Oozie does: the remote shell removes the quotes, and a script
// then splits at every space.
func SplitRemoteArgs(text string) []string {
	if words, err := SplitWords(text); err == nil {
		text = strings.Join(words, " ")
	}
	return strings.Fields(text)
}
