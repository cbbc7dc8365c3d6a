package update

import (
	"context"

	"github.com/truce-iac/truce/internal/engine"
	"github.com/truce-iac/truce/internal/protocol"
)

// Import runs a program whose review shows only imports. It is held to that review, because the engine would
// follow an import with an update, and so undo a release that came in between.
func (r *Reviewer) Import(ctx context.Context, review *Review) (*Operation, error) {
	if _, err := r.Site.RenewAccess(ctx, review.State); err != nil {
		return nil, err
	}
	op, err := r.run(ctx, engine.Request{Kind: engine.Up}, protocol.Instructions{Renamed: review.renamed}, review)
	r.passOnWarnings(op)
	return op, err
}
