package project

import (
	"maps"
	"path"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
)

// PropertyStack holds the properties that the jobs of a folder inherit. A nil stack is empty.
type PropertyStack struct {
	// Parent is the stack of the nearest folder above that has .properties files.
	Parent *PropertyStack
	// Files are the folder's .properties files, in order of name.
	Files []string
	// Properties holds the merged properties of Files. A later file overrides an earlier file.
	Properties Properties
	// parameters are the defaults from the folder's param_override.properties.
	parameters Properties
	// commands are the sorted numbers of the command.N keys of Properties.
	commands []int
}

// Lookup returns the value of the nearest folder that has key.
func (s *PropertyStack) Lookup(key string) (Property, bool) {
	for ; s != nil; s = s.Parent {
		if property, ok := s.Properties[key]; ok {
			return property, true
		}
	}
	return Property{}, false
}

// Merged returns a new map of every key that Lookup finds.
func (s *PropertyStack) Merged() Properties {
	if s == nil {
		return Properties{}
	}
	merged := s.Parent.Merged()
	maps.Copy(merged, s.Properties)
	return merged
}

// push returns a new stack with properties on top of s.
func (s *PropertyStack) push(properties Properties) *PropertyStack {
	return &PropertyStack{Parent: s, Properties: properties, commands: commandNumbers(properties)}
}

// stacks holds the stack of each folder that has .properties files.
type stacks map[string]*PropertyStack

func (r *reader) readStacks(files []dag.File) stacks {
	all := stacks{}
	for _, file := range files {
		dir := path.Dir(file.Path)
		if all[dir] == nil {
			all[dir] = &PropertyStack{Properties: Properties{}}
		}
		stack := all[dir]
		properties, _ := r.readDefinition(file)
		stack.Files = append(stack.Files, file.Path)
		maps.Copy(stack.Properties, properties)
		if path.Base(file.Path) == "param_override.properties" {
			stack.parameters = parameterDefaults(properties)
		}
	}
	for dir, stack := range all {
		stack.commands = commandNumbers(stack.Properties)
		if dir != "." {
			stack.Parent = all.of(path.Dir(dir))
		}
	}
	return all
}

func (all stacks) of(dir string) *PropertyStack {
	for all[dir] == nil && dir != "." {
		dir = path.Dir(dir)
	}
	return all[dir]
}

// readDefinition reads a .job or .properties file. It trims type, flow.name and dependencies, because a trailing blank
// in a name is never intended.
func (r *reader) readDefinition(file dag.File) (properties Properties, read bool) {
	if !r.checkSize(file) {
		return Properties{}, false
	}
	properties, problems := java.ReadProperties(file.Path, file.Content)
	for _, problem := range problems {
		r.errors.addf(InvalidProperties, problem.Position, "%s", problem.Message)
	}
	for _, key := range []string{"type", "flow.name", "dependencies"} {
		if property, ok := properties[key]; ok {
			property.Value = strings.TrimSpace(property.Value)
			properties[key] = property
		}
	}
	return properties, true
}

// parameterDefaults maps each name K to the property param.override.K. It returns nil if there is no such property.
func parameterDefaults(properties Properties) Properties {
	var defaults Properties
	for key, property := range properties {
		if name, ok := strings.CutPrefix(key, "param.override."); ok && name != "" {
			if defaults == nil {
				defaults = Properties{}
			}
			defaults[name] = property
		}
	}
	return defaults
}

type (
	// Property is a value as written, with its ${variables} unexpanded, and the position of its key.
	Property = java.Property
	// Properties are the keys of a properties file or of a config mapping.
	Properties = java.Properties
)
