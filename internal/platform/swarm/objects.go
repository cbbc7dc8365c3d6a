package swarm

import (
	"context"

	"github.com/moby/moby/client"

	"github.com/truce-iac/truce/internal/connect"
)

// ObjectKind is a sort of object that services refer to.
type ObjectKind string

// The kinds that Objects lists.
const (
	Network ObjectKind = "network"
	Secret  ObjectKind = "secret"
	Config  ObjectKind = "config"
)

// Object is a network, a secret or a config.
type Object struct {
	ID, Name string
	// Labels is set for a secret, and Data for a config.
	Labels map[string]string
	Data   []byte
}

// Objects lists every object of a kind.
func (c *Client) Objects(ctx context.Context, kind ObjectKind) ([]Object, error) {
	objects, err := c.objects.Get(ctx, kind)
	return objects, c.explain(err)
}

func (c *Client) listObjects(ctx context.Context, kinds []ObjectKind) (map[ObjectKind][]Object, error) {
	ctx, cancel := context.WithTimeout(ctx, connect.CallTimeout)
	defer cancel()
	all := map[ObjectKind][]Object{}
	for _, kind := range kinds {
		var err error
		if all[kind], err = c.list(ctx, kind); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (c *Client) list(ctx context.Context, kind ObjectKind) ([]Object, error) {
	var objects []Object
	switch kind {
	case Secret:
		secrets, err := c.API.SecretList(ctx, client.SecretListOptions{})
		for _, secret := range secrets.Items {
			objects = append(objects, Object{ID: secret.ID, Name: secret.Spec.Name, Labels: secret.Spec.Labels})
		}
		return objects, err
	case Config:
		configs, err := c.API.ConfigList(ctx, client.ConfigListOptions{})
		for _, config := range configs.Items {
			objects = append(objects, Object{ID: config.ID, Name: config.Spec.Name, Data: config.Spec.Data})
		}
		return objects, err
	}
	networks, err := c.API.NetworkList(ctx, client.NetworkListOptions{})
	for _, network := range networks.Items {
		if network.Scope == "swarm" {
			objects = append(objects, Object{ID: network.ID, Name: network.Name})
		} else if network.Name == "host" || network.Name == "bridge" {
			// Each node has its own; services refer to a stand-in that only this query shows.
			found, err := c.API.NetworkInspect(ctx, network.Name, client.NetworkInspectOptions{Scope: "swarm"})
			if err == nil {
				objects = append(objects, Object{ID: found.Network.ID, Name: network.Name})
			}
		}
	}
	return objects, err
}
