package api

import (
	"cmp"
	"context"
	"net/http"

	"github.com/stoker/stoker/internal/fleet/approvals"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/programs/spec"
)

type specChange struct {
	Path string  `json:"path"`
	Old  *string `json:"old" doc:"Null if it was not set."`
	New  *string `json:"new" doc:"Null if it is removed."`
}

func changesOf(diff []spec.Change) []specChange {
	return each(diff, func(c spec.Change) specChange { return specChange(c) })
}

type approvalRequest struct {
	wire.Run
	Diff       []specChange `json:"diff" nullable:"false" doc:"What a deployment changes in the applied version."`
	CanApprove bool         `json:"canApprove" doc:"Whether you are someone who may."`
	Obstacle   string       `json:"obstacle,omitempty" doc:"Why you may not."`
}

func approvalRequestOf(r approvals.Request) approvalRequest {
	return approvalRequest{wire.RunOf(r.Run), changesOf(r.Diff), r.Obstacle == "", r.Obstacle}
}

type idInput struct {
	ID string `path:"id"`
}

type consent struct {
	Comment string `json:"comment,omitempty"`
}

type approveInput struct {
	ID   string `path:"id"`
	Body *consent
}

type rejection struct {
	Reason string `json:"reason" doc:"Up to 500 characters."`
}

type rejectInput struct {
	ID   string `path:"id"`
	Body rejection
}

func (r *routes) addApprovalRoutes() {
	route := tagged("Approvals")
	register(r, route("listApprovals", http.MethodGet, "/approvals", "List the runs that await approval, oldest first", ""),
		func(ctx context.Context, actor model.Actor, _ *struct{}) (*reply[list[approvalRequest]], error) {
			requests, err := r.fleet.Approvals.Inbox(ctx, actor)
			return listOf(model.Page[approvals.Request]{Items: requests}, approvalRequestOf), err
		})

	register(r, route("getApproval", http.MethodGet, "/runs/{id}/approval", "Get a run that needs approval, with its diff", ""),
		func(ctx context.Context, actor model.Actor, in *idInput) (*reply[approvalRequest], error) {
			request, err := r.fleet.Approvals.Get(ctx, actor, in.ID)
			return &reply[approvalRequest]{approvalRequestOf(request)}, err
		})

	register(r, route("approveRun", http.MethodPost, "/runs/{id}/approve", "Approve a run",
		"It needs an approver who neither asked for the run nor wrote a part of the change. A person's tokens count as that person."),
		func(ctx context.Context, actor model.Actor, in *approveInput) (*reply[wire.Run], error) {
			approved, err := r.fleet.Approvals.Approve(ctx, actor, in.ID, cmp.Or(in.Body, &consent{}).Comment)
			return &reply[wire.Run]{wire.RunOf(approved)}, err
		})

	register(r, route("rejectRun", http.MethodPost, "/runs/{id}/reject", "Reject a run", "It ends as cancelled, with the error rejected."),
		func(ctx context.Context, actor model.Actor, in *rejectInput) (*reply[wire.Run], error) {
			rejected, err := r.fleet.Approvals.Reject(ctx, actor, in.ID, in.Body.Reason)
			return &reply[wire.Run]{wire.RunOf(rejected)}, err
		})
}
