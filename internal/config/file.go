package config

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// readFile sets options from a YAML file in etcd's layout. It works on the
// text of each value, so that a name such as "no" or "007" stays as written.
func (options index) readFile(path string) (warnings []string, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--config-file: %w", err)
	}
	r := fileReader{options: options, path: path}
	if err := r.readDocument(data); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r.warnings, nil
}

type fileReader struct {
	options  index
	path     string
	warnings []string
}

func (r *fileReader) readDocument(data []byte) error {
	// The first pass reports bad syntax, repeated keys and runaway aliases.
	if err := yaml.Unmarshal(data, new(map[string]any)); err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(data, &document); err != nil || len(document.Content) == 0 {
		return err
	}
	return r.readMapping("", document.Content[0])
}

func (r *fileReader) readMapping(parent string, mapping *yaml.Node) error {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, node := mapping.Content[i], mapping.Content[i+1]
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		name := parent + key.Value
		o, known := r.options[optionName(name)]
		var err error
		switch {
		case key.Tag == "!!merge":
			err = r.readMapping(parent, node)
		case node.Kind == yaml.MappingNode && !known:
			err = r.readMapping(name+".", node)
		case node.Tag == "!!null":
		case !known:
			r.warnings = append(r.warnings, fmt.Sprintf("%s: line %d: unknown key %q", r.path, key.Line, name))
		default:
			if err = setFromNode(o, node); err != nil {
				err = fmt.Errorf("line %d: %s: %w", key.Line, name, err)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// optionName maps a dotted path of YAML keys to the option that it would set.
func optionName(path string) string {
	if name, special := nestedKeys[path]; special {
		return name
	}
	keys := strings.Split(path, ".")
	if prefix, nests := nestedPrefixes[keys[0]]; nests && len(keys) > 1 {
		return prefix + keys[len(keys)-1]
	}
	return path
}

func setFromNode(o option, node *yaml.Node) error {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	texts := make([]string, len(items))
	for i, item := range items {
		if item.Decode(&texts[i]) != nil {
			return errors.New("want a value or a list of values")
		}
	}
	text := strings.TrimSpace(strings.Join(texts, ","))
	if text == "" {
		return nil
	}
	if _, err := strconv.ParseInt(text, 10, 64); err == nil && o.value.kind == durationKind {
		text += "ns"
	}
	return o.value.set(text)
}
