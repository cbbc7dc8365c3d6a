package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/stretchr/testify/require"
)

var (
	outsideEC2     = ec2.NewFromConfig(outside)
	outsideScaling = autoscaling.NewFromConfig(outside)
	// Each test has addresses of its own, and so most likely has each run.
	firstNetwork, networks = rand.IntN(1 << 14), atomic.Int32{}
)

// loopbackSubnet makes a subnet whose instances get addresses on this machine's loopback.
func (p *project) loopbackSubnet() string {
	n := firstNetwork + int(networks.Add(1))
	block := fmt.Sprintf("127.%d.%d.0/24", 64+n/256, n%256)
	vpc, err := outsideEC2.CreateVpc(p.t.Context(), &ec2.CreateVpcInput{CidrBlock: &block})
	require.NoError(p.t, err)
	subnet, err := outsideEC2.CreateSubnet(p.t.Context(), &ec2.CreateSubnetInput{VpcId: vpc.Vpc.VpcId, CidrBlock: &block, AvailabilityZone: aws.String("us-east-1a")})
	require.NoError(p.t, err)
	p.t.Cleanup(func() {
		_, _ = outsideScaling.DeleteAutoScalingGroup(context.Background(), &autoscaling.DeleteAutoScalingGroupInput{AutoScalingGroupName: &p.name, ForceDelete: aws.Bool(true)},
			func(o *autoscaling.Options) { o.RetryMaxAttempts = 1 })
	})
	return *subnet.Subnet.SubnetId
}

// group returns the Auto Scaling group NAME, or nil.
func (p *project) group() *scalingtypes.AutoScalingGroup {
	out, err := outsideScaling.DescribeAutoScalingGroups(p.t.Context(), &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{p.name}})
	require.NoError(p.t, err)
	if len(out.AutoScalingGroups) == 0 {
		return nil
	}
	return &out.AutoScalingGroups[0]
}

// members returns the instances of the group NAME in order of ID.
func (p *project) members() []ec2types.Instance {
	var members []ec2types.Instance
	for _, member := range p.group().Instances {
		out, err := outsideEC2.DescribeInstances(p.t.Context(), &ec2.DescribeInstancesInput{InstanceIds: []string{*member.InstanceId}})
		require.NoError(p.t, err)
		members = append(members, out.Reservations[0].Instances[0])
	}
	slices.SortFunc(members, func(a, b ec2types.Instance) int { return strings.Compare(*a.InstanceId, *b.InstanceId) })
	return members
}

func instanceIDs(instances []ec2types.Instance) []string {
	var ids []string
	for _, instance := range instances {
		ids = append(ids, *instance.InstanceId)
	}
	return ids
}

func instanceTags(instance ec2types.Instance) map[string]string {
	tags := map[string]string{}
	for _, tag := range instance.Tags {
		tags[*tag.Key] = aws.ToString(tag.Value)
	}
	return tags
}

func (p *project) resize(desired int32) {
	_, err := outsideScaling.SetDesiredCapacity(p.t.Context(), &autoscaling.SetDesiredCapacityInput{AutoScalingGroupName: &p.name, DesiredCapacity: &desired})
	require.NoError(p.t, err)
}

func (p *project) templateData() *ec2types.ResponseLaunchTemplateData {
	template := p.group().LaunchTemplate
	out, err := outsideEC2.DescribeLaunchTemplateVersions(p.t.Context(), &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateId: template.LaunchTemplateId, Versions: []string{*template.Version}})
	require.NoError(p.t, err)
	return out.LaunchTemplateVersions[0].LaunchTemplateData
}

// listed runs truce inventory, and returns the hosts of one group.
func (p *project) listed(group string, args ...string) []string {
	p.t.Helper()
	var groups map[string]struct{ Hosts []string }
	require.NoError(p.t, json.Unmarshal([]byte(p.must("truce", append([]string{"inventory", "--list"}, args...)...).stdout), &groups))
	return groups[group].Hosts
}

// prepareSSH gives the project keys and Ansible settings of its own, and returns a free port.
func (p *project) prepareSSH() int {
	for _, key := range []string{"client_key", "host_key"} {
		p.must("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
	}
	me, err := user.Current()
	require.NoError(p.t, err)
	p.write("ansible.cfg", fmt.Sprintf(`[defaults]
remote_user = %s
private_key_file = %[2]s/client_key
local_tmp = %[2]s/tmp
[ssh_connection]
ssh_args = -F /dev/null -o UserKnownHostsFile=%[2]s/known_hosts -o IdentitiesOnly=yes -o BatchMode=yes
pipelining = true
`, me.Username, p.dir))
	p.env = append(p.env, "ANSIBLE_CONFIG="+filepath.Join(p.dir, "ansible.cfg"))
	if os.Geteuid() == 0 {
		require.NoError(p.t, os.MkdirAll("/run/sshd", 0o755))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(p.t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// boot starts a real SSH server at an instance's address. Its sessions have a folder of their own in
// $DISK, and the project's bin folder first on PATH.
func (p *project) boot(instance ec2types.Instance, port int) {
	require.True(p.t, netip.MustParseAddr(*instance.PrivateIpAddress).IsLoopback())
	id := *instance.InstanceId
	p.write(id+"/sshd_config", fmt.Sprintf(`ListenAddress %s:%d
HostKey %[3]s/host_key
AuthorizedKeysFile %[3]s/client_key.pub
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
SetEnv DISK=%[3]s/%[4]s HOME=%[3]s/%[4]s PATH=%[3]s/bin:/usr/bin:/bin
`, *instance.PrivateIpAddress, port, p.dir, id))
	sshd, err := exec.LookPath("sshd")
	require.NoError(p.t, err)
	server := p.start(sshd, "-D", "-e", "-f", filepath.Join(p.dir, id, "sshd_config"))
	p.t.Cleanup(func() {
		_ = server.cmd.Process.Kill()
		server.wait()
	})
	server.await("Server listening")
}
