package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
)

func TestInventoryKeepsTagsAsTextInEveryFormat(t *testing.T) {
	t.Parallel()
	p := newFolder(t)
	p.env = append(p.env, "HOME="+p.dir)
	tags := map[string]string{
		"run": p.name, "sum": "{{ 6 * 7 }}", "block": "{% if true %}x{% endif %}", "list": "['{{ 1 }}']", "no": "no", "number": "007", "empty": "",
		"a key-with.marks": `it's "quoted" \ # é`, "{{ 2 + 2 }}": "key",
	}
	specification := types.TagSpecification{ResourceType: types.ResourceTypeInstance}
	for key, value := range tags {
		specification.Tags = append(specification.Tags, types.Tag{Key: &key, Value: &value})
	}
	out, err := outsideEC2.RunInstances(t.Context(), &ec2.RunInstancesInput{
		ImageId: aws.String("ami-0123456789abcdef0"), InstanceType: "t3.micro", MinCount: aws.Int32(1), MaxCount: aws.Int32(1),
		SubnetId: aws.String(p.loopbackSubnet()), TagSpecifications: []types.TagSpecification{specification},
	})
	require.NoError(t, err)
	instance := out.Instances[0]

	p.mentions(p.must("truce", "inventory", "--tag", "run=NAME", "--host", *instance.InstanceId),
		fmt.Sprintf(`"ansible_host": %q`, *instance.PrivateIpAddress), `"ec2_zone": "us-east-1a"`, `"ec2_instance_type": "t3.micro"`, `"ec2_image_id": "ami-0123456789abcdef0"`, "ec2_launch_time")
	p.mentions(p.must("truce", "inventory", "--tag", "run=NAME", "--address", "private-dns"), fmt.Sprintf(`"ansible_host": %q`, *instance.PrivateDnsName))

	p.must("truce", "inventory", "--tag", "run=NAME", "--script", "hosts")
	p.must("truce", "inventory", "--tag", "run=NAME", "--format", "yaml", "--out", "hosts.yaml")
	p.must("truce", "inventory", "--tag", "run=NAME", "--format", "ini", "--out", "hosts.ini")
	p.write("show.yml", `- hosts: tag_run_NAME:&zone_us_east_1a:&launched
  gather_facts: false
  connection: local
  vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}"}
  tasks:
    - ansible.builtin.copy: {content: "{{ ec2_tags | to_json }}", dest: "{{ inventory_file }}.seen"}
`)
	for _, inventory := range []string{"hosts", "hosts.yaml", "hosts.ini"} {
		require.Empty(t, p.must("ansible-playbook", "-i", inventory, "show.yml").stderr, inventory)
		var seen map[string]string
		require.NoError(t, json.Unmarshal([]byte(p.read(inventory+".seen")), &seen))
		require.Equal(t, tags, seen, inventory)
	}

	before := p.read("hosts.yaml")
	o := p.expect(1, "truce", "inventory", "--asg", "NAME", "--format", "yaml", "--out", "hosts.yaml")
	p.mentions(o, `there is no Auto Scaling group "NAME"`)
	require.Empty(t, o.stdout)
	require.Equal(t, before, p.read("hosts.yaml"))
	for _, args := range [][]string{{"--tag", "run"}, {"--asg", "a", "--format", "toml"}, {"--asg", "a", "--address", "nearest"}, {"--asg", "a", "--script", "show.yml"}, {}} {
		require.Empty(t, p.expect(3, "truce", append([]string{"inventory"}, args...)...).stdout)
	}
}
