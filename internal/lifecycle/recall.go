package lifecycle

import (
	"cmp"
	"encoding/json"

	"github.com/truce-iac/truce/internal/optional"
	"github.com/truce-iac/truce/internal/platform"
	"github.com/truce-iac/truce/internal/protocol"
)

// findRecord finds out where the stack last had the service, and what an unfinished update left to remember.
// Under plain Pulumi only the component's own former inputs can say.
func (c *Component) findRecord() {
	c.record.At = platform.Address{Cluster: c.FormerInputs["cluster"], Name: c.FormerInputs["name"]}
	// Anything unreadable there is as good as nothing.
	_ = json.Unmarshal([]byte(c.FormerInputs[protocol.RememberedInput]), &c.record.Remembered)
	for _, key := range append([]string{c.Key}, c.formerKeys...) {
		if c.Driver == nil {
			break
		}
		if record, ok := c.Driver.Records[c.urn.Rename(key)]; ok {
			record.At = cmp.Or(record.At, c.record.At)
			c.record, c.Plan.Recorded = record, c.urn.Rename(key)
			break
		}
	}
	c.Former = platform.Address{Cluster: cmp.Or(c.record.At.Cluster, c.Address.Cluster), Name: cmp.Or(c.record.At.Name, c.Address.Name)}
	if !c.Relocated() {
		// State may spell the cluster another way, which would split the batched reads.
		c.Former = c.Address
	}
}

// recall settles what the owners had set: the live values, or those from before a replacement that did not finish.
func (c *Component) recall() error {
	remembered := c.record.Values
	if c.Live != nil {
		c.Kept = new(c.Live.Values)
		drained := remembered != nil && c.Kind.DrainsOnDelete && remembered.Instance == c.Live.Instance && optional.Or(c.Live.Count, 0) == 0
		if drained {
			c.Kept.Count = remembered.Count
		}
	} else if remembered != nil {
		c.Kept, c.Plan.Resumed = new(*remembered), true
		version, err := c.lastVersion()
		if err != nil {
			return err
		}
		c.Kept.Version = cmp.Or(version, c.Kept.Version)
	}
	c.Plan.Exists, c.Plan.Values = c.Live != nil, c.Kept
	return nil
}

// lastVersion returns what the service that Kept came from ran when it was deleted, or "".
func (c *Component) lastVersion() (string, error) {
	if recaller, ok := c.Service.(platform.Recaller); ok && c.Kept != nil {
		return recaller.LastVersion(c.Context, *c.Kept)
	}
	return "", nil
}

// Drained reports a service that a deletion scaled to 0 before it failed. The update must restore Kept.Count.
func (c *Component) Drained() bool {
	return c.Live != nil && optional.Or(c.Live.Count, 0) != optional.Or(c.Kept.Count, 0)
}

// IsRecorded reports that the live service is the one in state, and not a later one of the same name.
func (c *Component) IsRecorded() bool {
	return c.Live != nil && cmp.Or(c.record.ID, c.Live.ID) == c.Live.ID
}
