package project

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
)

// commandNumbers returns the N of each command.N, sorted.
func commandNumbers(properties Properties) []int {
	var numbers []int
	for key := range properties {
		if digits, ok := strings.CutPrefix(key, "command."); ok {
			if number, err := strconv.Atoi(digits); err == nil && number > 0 && key == jobplan.CommandKey(number) {
				numbers = append(numbers, number)
			}
		}
	}
	slices.Sort(numbers)
	return numbers
}

// checkCommands warns of shell syntax in a command, which runs without a shell, and of a command.N that never runs.
func (r *reader) checkCommands(node *Node, keys *PropertyStack) {
	number := 0
	for ; r.countSteps(stepsPerItem, node.At); number++ {
		command, ok := keys.Lookup(jobplan.CommandKey(number))
		if !ok && number > 0 {
			break
		}
		if !ok || !r.firstCheck(command) {
			continue
		}
		if word := shellOperator(command.Value); word != "" {
			r.warnings.addf(NoShell, command.At, `%s runs without a shell, so %.60s is passed to the program as an argument: write bash -c "..." round the command`,
				jobplan.CommandKey(number), word)
		}
	}
	for stack := keys; stack != nil; stack = stack.Parent {
		if i, _ := slices.BinarySearch(stack.commands, number); i < len(stack.commands) {
			key := jobplan.CommandKey(stack.commands[i])
			skipped, _ := keys.Lookup(key)
			r.warnings.addf(SkippedCommand, skipped.At, "%s never runs, because there is no %s: number the commands without a gap, or delete it", key, jobplan.CommandKey(number))
		}
	}
}

var operatorWord = regexp.MustCompile(`^(\|\|?|&&?|;|<|[12&]?>[^=].*|[12&]?>)$`)

// shellOperator returns the first word that only a shell would understand, or "". Words in quotes are
// meant as text, and those in $(...) belong to an expression that is replaced before the command runs.
func shellOperator(command string) string {
	var quote rune
	start, depth := 0, 0
	for i, r := range command + " " {
		switch {
		case quote != 0:
			if r == quote {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case r == '(' && (depth > 0 || strings.HasSuffix(command[:i], "$")):
			depth++
		case r == ')' && depth > 0:
			depth--
		case r == ' ' && depth == 0:
			if word := command[start:i]; operatorWord.MatchString(word) {
				return word
			}
			start = i + 1
		}
	}
	return ""
}
