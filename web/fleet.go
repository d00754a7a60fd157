package web

import (
	"net/http"
	"net/url"

	"github.com/stoker/stoker/internal/cost"
	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/model"
)

type fleetView struct {
	query  fleet.StackQuery
	totals model.Totals
	stacks fleet.Page[fleet.Stack]
}

func (v fleetView) cost() cost.Estimate {
	return fleet.CostOf(v.totals.Footprint)
}

// path is this list's address, from the stack after another.
func (v fleetView) path(after string) string {
	values := url.Values{"search": {v.query.Search}, "after": {after}}
	if v.query.NeedAttention {
		values.Set("attention", "1")
	}
	return "/?" + values.Encode()
}

func (p *portal) showFleet(w http.ResponseWriter, r *http.Request, actor model.Actor) (err error) {
	query := r.URL.Query()
	view := fleetView{query: fleet.StackQuery{Search: query.Get("search"), NeedAttention: query.Has("attention"), After: query.Get("after"), Limit: 50}}
	if view.totals, err = p.fleet.Totals(r.Context(), actor); err != nil {
		return err
	}
	if view.stacks, err = p.fleet.Stacks(r.Context(), actor, view.query); err != nil {
		return err
	}
	return p.page(w, r, http.StatusOK, "Fleet", fleetPage(view))
}
