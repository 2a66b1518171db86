package kubelet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cgdoctor/cgdoctor/internal/config/yamlsize"
)

const nodeadmPath = "spec.kubelet.config"

// partPaths lead to the kubelet's settings inside other tools' files. Each step goes through every item of
// a list, and into YAML that is written as a string.
var partPaths = []string{
	"kubeletconfig",                                             // the kubelet's /configz
	"data.kubelet",                                              // kubeadm's ConfigMap, as text
	"nodeGroups.kubeletExtraConfig",                             // eksctl
	"managedNodeGroups.kubeletExtraConfig",                      // eksctl
	"nodeGroups.overrideBootstrapCommand." + nodeadmPath,        // eksctl
	"managedNodeGroups.overrideBootstrapCommand." + nodeadmPath, // eksctl
	nodeadmPath,
	"spec.kubeletConfig",          // OpenShift
	"items.spec.kubeletConfig",    // OpenShift, as "oc get" lists them
	"objects.spec.kubeletConfig",  // OpenShift, in a Template
	"machine.kubelet.extraConfig", // Talos
	"spec.workerProfiles.values",  // k0s
}

// kubeletPart returns the one place in a file that holds the kubelet's settings.
func kubeletPart(name string, content []byte) (*document, error) {
	if parts := multipartOf(content); parts != nil {
		return userDataPart(name, content, parts)
	}
	file, problem := parseDocument(name, content)
	if problem != nil {
		return nil, errors.New(problem.String())
	}
	if !yamlsize.Fits(&yaml.Node{Content: file.roots}) {
		return nil, fmt.Errorf("%s: %s", file.path, yamlsize.TooLarge)
	}
	var parts, untyped []*yaml.Node
	for _, root := range file.roots {
		inside := partsInside(root)
		switch kinds := descend(root, "kind"); {
		case len(inside) > 0:
			parts = append(parts, inside...)
		case len(kinds) > 0 && kinds[0].Value == configKind:
			parts = append(parts, root)
		case len(kinds) == 0 && len(pairsOf(root)) > 0:
			untyped = append(untyped, root)
		}
	}
	parts = append(parts, untyped...)
	if len(parts) == 0 {
		return nil, fmt.Errorf("%s holds no setting of the kubelet: no %s, and no kubelet's part of another tool's file", file.path, configKind)
	}
	for _, other := range parts[1:] {
		if objectText(flatten(other, "")) != objectText(flatten(parts[0], "")) {
			return nil, fmt.Errorf("%s: these settings differ from those at line %d, and only one set can be expected",
				file.place(other), parts[0].Line)
		}
	}
	keys := flattener{mergeRepeats: file.isJSON}
	keys.mapping(parts[0], "", 0)
	return &document{path: file.path, content: file.content, isJSON: file.isJSON, entries: keys.entries}, nil
}

func partsInside(root *yaml.Node) (parts []*yaml.Node) {
	for _, path := range partPaths {
		for _, found := range descend(root, path) {
			if found.Kind == yaml.ScalarNode {
				found = embedded(found)
			}
			if found.Kind == yaml.MappingNode {
				parts = append(parts, found)
			}
		}
	}
	return parts
}

// descend returns the values at a dotted path.
func descend(root *yaml.Node, path string) []*yaml.Node {
	level := []*yaml.Node{root}
	for key := range strings.SplitSeq(path, ".") {
		var below []*yaml.Node
		for _, n := range level {
			if n.Kind == yaml.ScalarNode {
				n = embedded(n)
			}
			items := []*yaml.Node{n}
			if n.Kind == yaml.SequenceNode {
				items = n.Content
			}
			for _, item := range items {
				for _, pair := range slices.Backward(pairsOf(followAlias(item))) {
					if pair.path == key {
						below = append(below, pair.value)
						break
					}
				}
			}
		}
		level = below
	}
	return level
}

// embedded parses the YAML in a string, with the lines that it has in the outer file. It returns any other string as it is.
func embedded(text *yaml.Node) *yaml.Node {
	blankLines := strings.Repeat("\n", text.Line)
	roots, faultLine := parseYAML([]byte(blankLines + text.Value))
	if faultLine > 0 || len(roots) == 0 || !yamlsize.Fits(roots[0]) {
		return text
	}
	return roots[0]
}
