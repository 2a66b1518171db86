package kubelet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/textproto"
	"strings"

	"go.yaml.in/yaml/v3"
)

// multipartOf returns nil unless content is a MIME multipart document, as an EC2 instance's user data is.
func multipartOf(content []byte) *multipart.Reader {
	body := bufio.NewReader(bytes.NewReader(bytes.TrimLeft(content, "\ufeff \r\n")))
	header, err := textproto.NewReader(body).ReadMIMEHeader()
	if err != nil {
		return nil
	}
	mediaType, parameters, _ := mime.ParseMediaType(header.Get("Content-Type"))
	if !strings.HasPrefix(mediaType, "multipart/") {
		return nil
	}
	return multipart.NewReader(body, parameters["boundary"])
}

// userDataPart merges the kubelet's settings of each NodeConfig, as nodeadm does: a later value wins.
func userDataPart(name string, content []byte, parts *multipart.Reader) (*document, error) {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	passed := 0
	for {
		part, err := parts.NextRawPart()
		if errors.Is(err, io.EOF) && len(merged.Content) == 0 {
			return nil, fmt.Errorf("%s holds no setting of the kubelet: no part of it has spec.kubelet.config", name)
		} else if err == io.EOF { //nolint:errorlint // a wrapped one says that the last boundary is missing
			break
		}
		var body []byte
		if err == nil {
			body, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, fmt.Errorf("%s is not a valid MIME document: check its boundary lines", name)
		}
		if mediaType, _, _ := mime.ParseMediaType(part.Header.Get("Content-Type")); mediaType != "application/node.eks.aws" {
			continue
		}
		start := passed + max(0, bytes.Index(content[passed:], body))
		passed = start + len(body)
		linesBefore := bytes.Count(content[:start], []byte("\n"))
		root := embedded(&yaml.Node{Kind: yaml.ScalarNode, Value: string(body), Line: linesBefore})
		if root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("%s:%d: this part is not valid YAML", name, linesBefore+1)
		}
		for _, settings := range descend(root, nodeadmPath) {
			if settings.Kind == yaml.MappingNode {
				merged.Content = append(merged.Content, settings.Content...)
			}
		}
	}
	keys := flattener{mergeRepeats: true}
	keys.mapping(merged, "", 0)
	return &document{path: name, content: string(content), entries: keys.entries}, nil
}
