package run

type playbookKey string

// SetPlaybook records that the driver runs a playbook on a fleet after the update, so that its plan can say so.
func (r *Run) SetPlaybook(fleet, playbook string) { r.shared.Store(playbookKey(fleet), playbook) }

// Playbook returns what SetPlaybook recorded for the component, or "".
func (c *Component) Playbook() string {
	stored, _ := c.shared.Load(playbookKey(c.Key))
	playbook, _ := stored.(string)
	return playbook
}
