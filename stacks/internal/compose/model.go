package compose

import (
	"fmt"
	"strconv"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/truce-iac/truce/components/swarmservice"
	"github.com/truce-iac/truce/internal/fields"
	"github.com/truce-iac/truce/internal/units"
)

// file holds the keys that are deployed, once reader has given each one shape. The rest are in keys.go.
type file struct {
	Services map[string]service `yaml:"services"`
	Networks map[string]network `yaml:"networks"`
	Volumes  map[string]volume  `yaml:"volumes"`
	Secrets  map[string]content `yaml:"secrets"`
	Configs  map[string]content `yaml:"configs"`
}

type service struct {
	Image       pulumi.StringInput       `yaml:"image"`
	Entrypoint  pulumi.StringArray       `yaml:"entrypoint"`
	Command     pulumi.StringArray       `yaml:"command"`
	Environment map[string]*fields.Value `yaml:"environment"`
	// EnvFile is here to be suggested; reader moves its variables into Environment.
	EnvFile         []string                    `yaml:"env_file"`
	Labels          pulumi.StringMap            `yaml:"labels"`
	Hostname        string                      `yaml:"hostname"`
	WorkingDir      string                      `yaml:"working_dir"`
	User            string                      `yaml:"user"`
	ReadOnly        bool                        `yaml:"read_only"`
	StopSignal      string                      `yaml:"stop_signal"`
	StopGracePeriod *time.Duration              `yaml:"stop_grace_period"`
	ExtraHosts      []string                    `yaml:"extra_hosts"`
	DNS             []string                    `yaml:"dns"`
	DNSSearch       []string                    `yaml:"dns_search"`
	Isolation       string                      `yaml:"isolation" enum:"default,process,hyperv"`
	CapAdd          []string                    `yaml:"cap_add"`
	CapDrop         []string                    `yaml:"cap_drop"`
	Sysctls         map[string]string           `yaml:"sysctls"`
	CredentialSpec  swarmservice.CredentialSpec `yaml:"credential_spec"`
	Healthcheck     healthcheck                 `yaml:"healthcheck"`
	Logging         logging                     `yaml:"logging"`
	Restart         string                      `yaml:"restart" enum:"no,always,unless-stopped,on-failure"`
	Networks        map[string]attachment       `yaml:"networks"`
	Ports           []port                      `yaml:"ports"`
	Volumes         []mount                     `yaml:"volumes"`
	Secrets         []reference                 `yaml:"secrets"`
	Configs         []reference                 `yaml:"configs"`
	Deploy          deploy                      `yaml:"deploy"`
}

type healthcheck struct {
	Test        []string      `yaml:"test"`
	Interval    time.Duration `yaml:"interval"`
	Timeout     time.Duration `yaml:"timeout"`
	StartPeriod time.Duration `yaml:"start_period"`
	Retries     int           `yaml:"retries"`
	Disable     bool          `yaml:"disable"`
}

type logging struct {
	Driver  string           `yaml:"driver"`
	Options pulumi.StringMap `yaml:"options"`
}

type attachment struct {
	Aliases    []string          `yaml:"aliases"`
	DriverOpts map[string]string `yaml:"driver_opts"`
}

type port struct {
	Target    int    `yaml:"target"`
	Published int    `yaml:"published"`
	Protocol  string `yaml:"protocol" enum:"tcp,udp,sctp"`
	Mode      string `yaml:"mode" enum:"ingress,host"`

	short string
}

func (p *port) UnmarshalText(text []byte) error {
	p.short = string(text)
	return nil
}

type mount struct {
	Type     string                    `yaml:"type" enum:"volume,bind,tmpfs"`
	Source   string                    `yaml:"source"`
	Target   string                    `yaml:"target"`
	ReadOnly bool                      `yaml:"read_only"`
	Bind     *swarmservice.BindOptions `yaml:"bind"`
	Volume   struct {
		NoCopy bool `yaml:"nocopy"`
	} `yaml:"volume"`
	Tmpfs struct {
		Size swarmservice.Bytes `yaml:"size"`
	} `yaml:"tmpfs"`

	short string
}

func (m *mount) UnmarshalText(text []byte) error {
	m.short = string(text)
	return nil
}

type reference struct {
	Source string    `yaml:"source" is:"short"`
	Target string    `yaml:"target"`
	UID    string    `yaml:"uid"`
	GID    string    `yaml:"gid"`
	Mode   *fileMode `yaml:"mode"`
}

// fileMode is a YAML number, as Docker reads it: octal only after a 0.
type fileMode swarmservice.FileMode

func (m *fileMode) UnmarshalText(text []byte) error {
	mode, err := strconv.ParseUint(string(text), 0, 12)
	if err != nil {
		return fmt.Errorf("%q is not a file mode; write it like 0440", text)
	}
	*m = fileMode(mode)
	return nil
}

type deploy struct {
	Mode           string           `yaml:"mode" enum:"replicated,global,replicated-job,global-job"`
	Replicas       *int             `yaml:"replicas"`
	Labels         pulumi.StringMap `yaml:"labels"`
	EndpointMode   string           `yaml:"endpoint_mode" enum:"vip,dnsrr"`
	UpdateConfig   updateConfig     `yaml:"update_config"`
	RollbackConfig updateConfig     `yaml:"rollback_config"`
	RestartPolicy  *restartPolicy   `yaml:"restart_policy"`
	Placement      placement        `yaml:"placement"`
	Resources      struct {
		Limits       amounts      `yaml:"limits"`
		Reservations reservations `yaml:"reservations"`
	} `yaml:"resources"`
}

// updateConfig and restartPolicy convert to the component's types.

type updateConfig struct {
	Parallelism     *int          `yaml:"parallelism"`
	Delay           time.Duration `yaml:"delay"`
	FailureAction   string        `yaml:"failure_action" enum:"pause,continue,rollback"`
	Monitor         time.Duration `yaml:"monitor"`
	MaxFailureRatio float64       `yaml:"max_failure_ratio"`
	Order           string        `yaml:"order" enum:"stop-first,start-first"`
}

type restartPolicy struct {
	Condition   string         `yaml:"condition" enum:"any,on-failure,none"`
	Delay       *time.Duration `yaml:"delay"`
	MaxAttempts int            `yaml:"max_attempts"`
	Window      time.Duration  `yaml:"window"`
}

type placement struct {
	Constraints []string `yaml:"constraints"`
	Preferences []struct {
		Spread string `yaml:"spread"`
	} `yaml:"preferences"`
	MaxReplicasPerNode int `yaml:"max_replicas_per_node"`
}

type amounts struct {
	CPUs   float64            `yaml:"cpus"`
	Memory swarmservice.Bytes `yaml:"memory"`
}

type reservations struct {
	Amounts amounts `yaml:",inline"`
	Generic []struct {
		Discrete struct {
			Kind  string `yaml:"kind"`
			Value int    `yaml:"value"`
		} `yaml:"discrete_resource_spec"`
	} `yaml:"generic_resources"`
}

// object is what networks, volumes, secrets and configs have in common.
type object struct {
	Name     string            `yaml:"name"`
	External *external         `yaml:"external"`
	Labels   map[string]string `yaml:"labels"`
}

func (o object) isExternal() bool { return o.External != nil && !o.External.denied }

// external is true, false, or the older {name: NAME}.
type external struct {
	Name string `yaml:"name"`

	denied bool
}

func (e *external) UnmarshalText(text []byte) error {
	is, err := units.Bool(string(text))
	e.denied = !is
	return err
}

type network struct {
	Object     object            `yaml:",inline"`
	Driver     string            `yaml:"driver"`
	DriverOpts map[string]string `yaml:"driver_opts"`
	Attachable bool              `yaml:"attachable"`
	Internal   bool              `yaml:"internal"`
	IPAM       struct {
		Driver string `yaml:"driver"`
		Config []struct {
			Subnet string `yaml:"subnet"`
		} `yaml:"config"`
	} `yaml:"ipam"`
}

type volume struct {
	Object     object           `yaml:",inline"`
	Driver     string           `yaml:"driver"`
	DriverOpts pulumi.StringMap `yaml:"driver_opts"`
}

type content struct {
	Object object `yaml:",inline"`
	File   string `yaml:"file"`
}
