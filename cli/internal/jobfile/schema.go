package jobfile

import (
	"maps"
	"slices"

	"github.com/spf13/pflag"
)

// A Schema is as much of JSON Schema, draft 7, as a job file needs.
type Schema struct {
	Dialect     string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`

	Properties map[string]*Schema `json:"properties,omitempty"`
	// Patterns describe the properties that have names of the user's choosing.
	Patterns map[string]*Schema `json:"patternProperties,omitempty"`
	Others   *bool              `json:"additionalProperties,omitempty"`
	Required []string           `json:"required,omitempty"`

	Items    *Schema `json:"items,omitempty"`
	MinItems int     `json:"minItems,omitempty"`
	MaxItems int     `json:"maxItems,omitempty"`

	AnyOf       []*Schema          `json:"anyOf,omitempty"`
	Definitions map[string]*Schema `json:"definitions,omitempty"`
}

// anyText are the types that an editor may take a text for, such as 10 or true.
var anyText = []string{"string", "number", "boolean"}

// Schema describes job files to an editor.
func (v Vocabulary) Schema() *Schema {
	text := func(description string) *Schema { return &Schema{Description: description, Type: anyText} }
	flag := func(description string) *Schema { return &Schema{Description: description, Type: []string{"boolean"}} }
	declaration := object(map[string]*Schema{
		"type":        {Enum: slices.Sorted(maps.Keys(paramTypes))},
		"default":     text("the value if none is given"),
		"help":        text("what it is for"),
		"required":    flag("a run must give it (default: unless it has a default)"),
		"identifying": flag("another value makes another instance (default true)"),
		"secret":      flag("it is read from TRANCHE_SECRET_<NAME>, and never stored"),
	})
	declaration.Type = append(declaration.Type, "null")
	file := object(map[string]*Schema{
		"name":        text("the job's name in the job tables (default: the file's)"),
		"description": text("what the job is for"),
		"notify":      text("the URL to post the result to"),
		"params":      {Description: "what a run gives as name=value", Type: []string{"object"}, Patterns: map[string]*Schema{paramName.String(): declaration}, Others: new(false)},
		"defaults":    object(v.properties(commands...)),
		"steps":       listOf("run one after another", maxSteps, kinds...),
	}, "steps")
	file.Dialect, file.Title, file.Definitions = "http://json-schema.org/draft-07/schema#", "A Tranche job file", map[string]*Schema{}

	blocks := map[Kind]*Schema{
		Atomic:   listOf("staged side by side, and published in one transaction", maxSteps, Load, Copy),
		Parallel: listOf("run side by side", maxBranches, kinds...),
		Sequence: file.Properties["steps"],
	}
	for _, k := range kinds {
		var properties map[string]*Schema
		if steps, isBlock := blocks[k]; isBlock {
			properties = v.properties(commands...)
			properties[string(k)] = steps
		} else {
			flags, _ := v.newFlags(k)
			properties = v.properties(k)
			properties[string(k)] = schemaOf(flags.Lookup(step{kind: k}.flagOf(entry{})))
		}
		properties["name"] = text("the step's name in the job tables")
		file.Definitions[string(k)] = object(properties, string(k))
	}
	return file
}

func object(properties map[string]*Schema, required ...string) *Schema {
	return &Schema{Type: []string{"object"}, Properties: properties, Others: new(false), Required: required}
}

func listOf(description string, most int, kinds ...Kind) *Schema {
	item := new(Schema)
	for _, k := range kinds {
		item.AnyOf = append(item.AnyOf, &Schema{Ref: "#/definitions/" + string(k)})
	}
	return &Schema{Description: "steps that are " + description, Type: []string{"array"}, Items: item, MinItems: 1, MaxItems: most}
}

func (v Vocabulary) properties(kinds ...Kind) map[string]*Schema {
	properties := map[string]*Schema{}
	for _, k := range slices.Backward(kinds) { // the first has the last word
		flags, _ := v.newFlags(k)
		for _, key := range v.keys(k) {
			properties[key] = schemaOf(flags.Lookup(key))
		}
	}
	return properties
}

func schemaOf(flag *pflag.Flag) *Schema {
	_, help := pflag.UnquoteUsage(flag)
	s := &Schema{Description: help, Type: anyText}
	if typed := map[string]string{"bool": "boolean", "int": "integer", "int64": "integer", "float64": "number"}[flag.Value.Type()]; typed != "" {
		s.Type, s.Pattern = []string{typed, "string"}, `\$\{.+\}`
	}
	if flag.Value.Type() == "stringArray" || isCommaList(flag.Name) {
		s.Type, s.Items = append(slices.Clone(anyText), "array"), &Schema{Type: append(slices.Clone(anyText), "null")}
	}
	if takesPairs(flag.Name) {
		s.Type = append(s.Type, "object")
	}
	return s
}
