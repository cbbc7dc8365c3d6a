package front

import (
	"io"
	"net/http"
	"strings"

	"go.yaml.in/yaml/v3"
)

// respellTemplate writes a template's container definitions as the ECS API spells them.
// moto does so itself when it creates a task definition, but on an update it loses every field.
func respellTemplate(r *http.Request, c *call) {
	var template yaml.Node
	if body := c.form.Get("TemplateBody"); !strings.Contains(body, "ContainerDefinitions") || yaml.Unmarshal([]byte(body), &template) != nil {
		return
	}
	respell(&template, false)
	respelled, err := yaml.Marshal(&template)
	if err != nil {
		return
	}
	c.form.Set("TemplateBody", string(respelled))
	body := c.form.Encode()
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
}

func respell(node *yaml.Node, inContainers bool) {
	if node.Kind != yaml.MappingNode {
		for _, child := range node.Content {
			respell(child, inContainers)
		}
		return
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		name := key.Value
		if name == "" || name == "Ref" || strings.HasPrefix(name, "Fn::") {
			continue
		}
		if inContainers {
			key.Value = strings.ToLower(name[:1]) + name[1:]
		}
		// The keys of these two are the user's own.
		if name != "Options" && name != "DockerLabels" {
			respell(value, inContainers || name == "ContainerDefinitions")
		}
	}
}
