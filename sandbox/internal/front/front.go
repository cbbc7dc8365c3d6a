// Package front is the sandbox's AWS endpoint. It answers what moto gets wrong and passes on the rest.
package front

import (
	"errors"
	"net/http"
	"net/http/httputil"
	"net/url"

	"github.com/truce-iac/truce/sandbox/internal/awsjson"
	"github.com/truce-iac/truce/sandbox/internal/ecsim"
)

// Front serves the AWS APIs.
type Front struct {
	moto       http.Handler
	operations map[string]operation
}

// New makes a front for the moto at the given address.
func New(moto *url.URL, scheduler *ecsim.ECS) *Front {
	return &Front{moto: httputil.NewSingleHostReverseProxy(moto), operations: operations(scheduler)}
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c, err := readCall(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	handle := f.operations[c.service+":"+c.action]
	if handle == nil {
		f.passOn(w, r, c)
		return
	}
	switch output, err := handle(r.Context(), c.region, c.body); {
	case errors.Is(err, ecsim.ErrNotHeld):
		f.passOn(w, r, c)
	case err != nil:
		awsjson.WriteError(w, err)
	case c.service == "ecs":
		awsjson.CamelCase.Write(w, output)
	default:
		awsjson.PascalCase.Write(w, output)
	}
}
