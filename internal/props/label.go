package props

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/units"
)

// spellings rewrite a provider's property path, in order, into the words of a stack file.
var spellings = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(`^taskSpec\.(containerSpec\.)?`), ""},
	{regexp.MustCompile(`^(mode\.replicated\.replicas|desiredCount)$`), "replicas"},
	{regexp.MustCompile(`^networkConfiguration\.`), ""},
	{regexp.MustCompile(`^enableExecuteCommand$`), "exec"},
	{regexp.MustCompile(`^endpointSpec\.ports`), "ports"},
	{regexp.MustCompile(`^endpointSpec\.mode`), "endpointMode"},
	{regexp.MustCompile(`^dnsConfig\.searches`), "dns.search"},
	{regexp.MustCompile(`^dnsConfig`), "dns"},
	{regexp.MustCompile(`^privileges\.seLinuxContext`), "privileges.seLinux"},
	{regexp.MustCompile(`^placement\.prefs`), "placement.preferences"},
	{regexp.MustCompile(`^placement\.maxReplicas$`), "placement.maxReplicasPerNode"},
	{regexp.MustCompile(`^commands$`), "command"},
	{regexp.MustCompile(`^networksAdvanceds`), "networks"},
	{regexp.MustCompile(`^cap(Add|Drop)s$`), "cap$1"},
	{regexp.MustCompile(`^sysctl\.`), "sysctls."},
	{regexp.MustCompile(`^healthcheck\.tests$`), "healthcheck.test"},
	{regexp.MustCompile(`^resources\.reservation\.`), "resources.reservations."},
	{regexp.MustCompile(`^(resources\.\w+)\.memoryBytes$`), "$1.memory"},
	{regexp.MustCompile(`^(resources\.\w+)\.nanoCpus$`), "$1.cpus"},
	{regexp.MustCompile(`^containerDefinitions\.([^.]+)\.environment\.`), "$1 env "},
	{regexp.MustCompile(`^containerDefinitions\.([^.]+)\.`), "$1 "},
	{regexp.MustCompile(`^(env|labels|tags|sysctls)\.`), "$1 "},
}

// Label names a property the way a stack file does.
func Label(path resource.PropertyPath) string {
	label := dotted(path)
	if rest, ok := strings.CutPrefix(label, "taskSpec.containerSpec.labels."); ok {
		return "containerLabels " + rest
	}
	for _, s := range spellings {
		label = s.pattern.ReplaceAllString(label, s.with)
	}
	return label
}

// Below reports whether a property path is parent or lies inside it.
func Below(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func dotted(path resource.PropertyPath) string {
	parts := make([]string, len(path))
	for i, step := range path {
		parts[i] = fmt.Sprint(step)
	}
	return strings.Join(parts, ".")
}

func isVariable(path resource.PropertyPath) bool {
	if len(path) < 2 {
		return false
	}
	parent := path[len(path)-2]
	return parent == "env" || parent == "environment"
}

func showAt(v resource.PropertyValue, path resource.PropertyPath) string {
	if len(path) == 1 && path[0] == "userData" && v.IsString() && v.StringValue() != "" {
		// A launch template holds it as up to 21 KiB of base64.
		return fmt.Sprintf("(content %.4x)", sha256.Sum256([]byte(v.StringValue())))
	}
	if v.IsNumber() && len(path) > 0 {
		switch path[len(path)-1] {
		case "memoryBytes":
			return units.ShortBytes(int64(v.NumberValue()))
		case "nanoCpus":
			return strconv.FormatFloat(v.NumberValue()/1e9, 'f', -1, 64)
		}
	}
	return Show(v)
}
