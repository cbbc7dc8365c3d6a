package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const describedTask = `{
	"taskDefinition": {
		"taskDefinitionArn": "arn:aws:ecs:us-east-1:123456789012:task-definition/NAME-task:7",
		"family": "NAME-task",
		"revision": 7,
		"status": "ACTIVE",
		"taskRoleArn": null,
		"requiresAttributes": [{"name": "com.amazonaws.ecs.capability.docker-remote-api.1.18"}],
		"containerDefinitions": [{
			"name": "app",
			"image": "truce-demo:1",
			"cpu": 0,
			"memory": 64,
			"links": null,
			"stopTimeout": 3,
			"dockerLabels": {"team": "shop"},
			"environment": [{"name": "LOG", "value": "info"}, {"name": "VERSION", "value": 1.10}]
		}]
	},
	"tags": []
}`

func TestTaskDefinitionFileKeepsTheOwnedImage(t *testing.T) {
	t.Parallel()
	p := newECSProject(t)
	p.write("task.json", describedTask)
	p.stack(`
ecs:
  web: {name: NAME-web, cluster: hollow-e2e, launchType: EC2, logs: false, taskDefinitionFile: task.json, owners: {image: pipeline}}
`)
	p.up()
	assert.Equal(t, p.expand("NAME-task"), *p.running("NAME-web").Family)

	released := p.release("NAME-web", image("truce-demo:2"))
	p.settled()
	p.write("task.json", strings.Replace(describedTask, `"info"`, `"debug"`, 1))
	p.up()

	running := p.running("NAME-web")
	app := containerOf(running, "app")
	assert.NotEqual(t, released, *running.TaskDefinitionArn)
	assert.Equal(t, "truce-demo:2", *app.Image)
	assert.Equal(t, map[string]string{"LOG": "debug", "VERSION": "1.10"}, variablesOf(app))
	assert.Equal(t, map[string]string{"team": "shop"}, app.DockerLabels)
	assert.EqualValues(t, 3, *app.StopTimeout)
}
