package protocol

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"

	"github.com/truce-iac/truce/internal/mask"
)

// Variable tells a program that the engine starts where its driver listens.
const Variable = "TRUCE_DRIVER"

const callTimeout = time.Minute

// invitation is the value of Variable. Components of the first release read only the two lists.
type invitation struct {
	URL       string         `json:"url"`
	Replace   []resource.URN `json:"replace,omitempty"`
	Unapplied []resource.URN `json:"unapplied,omitempty"`
}

// Serve offers a link on loopback, under a path that cannot be guessed. Notes hold secrets, so they cannot
// travel as engine events, which a backend may keep. It returns the value for Variable.
func (l *Link) Serve() (variable string, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, fmt.Errorf("listening for the program: %w", err)
	}
	path, routes := "/"+rand.Text(), http.NewServeMux()
	routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(l.Instructions) })
	routes.HandleFunc("GET "+path+"/interrupt", func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-l.Interrupt.Done():
		case <-r.Context().Done():
		}
	})
	routes.HandleFunc("POST "+path, func(w http.ResponseWriter, r *http.Request) {
		var note Note
		err := json.NewDecoder(r.Body).Decode(&note)
		if err == nil {
			err = l.Send(note)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
		}
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: callTimeout}
	go func() { _ = server.Serve(listener) }()

	invited := invitation{URL: "http://" + listener.Addr().String() + path, Unapplied: l.Unapplied}
	for urn, op := range l.Reviewed {
		if op == apitype.OpReplace {
			invited.Replace = append(invited.Replace, urn)
		}
	}
	text, err := json.Marshal(invited)
	return string(text), func() { _ = server.Close() }, err
}

// Dial returns the link that a value of Variable offers, or nil if it offers none.
func Dial(variable string) (*Link, error) {
	var invited invitation
	if json.Unmarshal([]byte(variable), &invited) != nil || invited.URL == "" {
		return nil, nil //nolint:nilerr // There is no driver.
	}
	caller := &http.Client{Timeout: callTimeout, Transport: &http.Transport{}}
	interrupt, interrupted := context.WithCancel(context.Background())
	link := &Link{Interrupt: interrupt, Secrets: &mask.Secrets{}, Send: func(note Note) error {
		data, err := json.Marshal(note)
		if err == nil {
			_, err = answer(caller.Post(invited.URL, "application/json", bytes.NewReader(data)))
		}
		return err
	}}
	go func() {
		// This call also returns if the driver dies.
		_, _ = answer((&http.Client{Transport: caller.Transport}).Get(invited.URL + "/interrupt"))
		interrupted()
	}()
	data, err := answer(caller.Get(invited.URL))
	if err != nil {
		return nil, err
	}
	return link, json.Unmarshal(data, &link.Instructions)
}

func answer(response *http.Response, err error) ([]byte, error) {
	if err != nil {
		// The outer error quotes the secret path.
		return nil, fmt.Errorf("reaching truce from the program: %w", errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	data, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(strings.TrimSpace(string(data)))
	}
	return data, err
}
