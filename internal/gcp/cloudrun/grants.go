package cloudrun

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/api/cloudresourcemanager/v3"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/workload/grants"
)

// GrantState is what a resource's policy has of one account's grant.
type GrantState int

// The states of a grant.
const (
	GrantAbsent GrantState = iota
	// GrantHasNoResource means that there is no such bucket, topic or other resource.
	GrantHasNoResource
	GrantHeld
	// GrantOrphaned is that of a deleted account with the same address. It allows nothing, and stays for 60 days.
	GrantOrphaned
)

// IsGone tells whether no policy has the grant in any form.
func (s GrantState) IsGone() bool { return s == GrantAbsent || s == GrantHasNoResource }

// GrantState reads the policy of a grant's resource.
func (c *Client) GrantState(ctx context.Context, account string, grant grants.Grant) (GrantState, error) {
	holder, err := c.holderOf(ctx, grant, c.options)
	if err != nil {
		return GrantAbsent, err
	}
	current, err := confirmRefusal(ctx, func() (*policy, error) {
		return retrying(ctx, func(context.Context) (*policy, error) { return holder.get() })
	})
	if err != nil {
		return GrantHasNoResource, ignoreStatuses(err, http.StatusNotFound)
	}
	state := GrantAbsent
	for _, binding := range bindingsOf(current, grant) {
		if slices.Contains(binding.Members, cloudnames.Member(account)) {
			return GrantHeld, nil
		}
		if slices.ContainsFunc(binding.Members, isMemberFor(account)) {
			state = GrantOrphaned
		}
	}
	return state, nil
}

// bindingsOf returns the bindings that have a grant's role and condition. Any other is someone else's business.
func bindingsOf(p *policy, grant grants.Grant) []*cloudresourcemanager.Binding {
	return slices.DeleteFunc(slices.Clone(p.Bindings), func(binding *cloudresourcemanager.Binding) bool {
		condition := cmp.Or(binding.Condition, &cloudresourcemanager.Expr{})
		return binding.Role != grant.Role() || (grants.Condition{Title: condition.Title, Expression: condition.Expression}) != grant.Condition()
	})
}

// isMemberFor matches an account, and any deleted account that had its address.
func isMemberFor(account string) func(string) bool {
	own := cloudnames.Member(account)
	return func(member string) bool { return member == own || strings.HasPrefix(member, "deleted:"+own+"?") }
}

// Grant adds an account to a resource's policy.
func (writer Writer) Grant(ctx context.Context, account string, grant grants.Grant) error {
	return writer.editPolicy(ctx, grant, func(p *policy) {
		member := cloudnames.Member(account)
		if existing := bindingsOf(p, grant); len(existing) > 0 {
			existing[0].Members = append(slices.DeleteFunc(existing[0].Members, isMemberFor(account)), member)
			return
		}
		binding := &cloudresourcemanager.Binding{Role: grant.Role(), Members: []string{member}}
		if condition := grant.Condition(); condition != (grants.Condition{}) {
			binding.Condition = &cloudresourcemanager.Expr{Title: condition.Title, Expression: condition.Expression}
			p.Version = withConditions
		}
		p.Bindings = append(p.Bindings, binding)
	})
}

// Revoke takes an account out of a resource's policy.
func (writer Writer) Revoke(ctx context.Context, account string, grant grants.Grant) error {
	return writer.editPolicy(ctx, grant, func(p *policy) {
		for _, binding := range bindingsOf(p, grant) {
			binding.Members = slices.DeleteFunc(binding.Members, isMemberFor(account))
		}
		p.Bindings = slices.DeleteFunc(p.Bindings, func(binding *cloudresourcemanager.Binding) bool { return len(binding.Members) == 0 })
	})
}

// editPolicy sends the etag that it read, so Google refuses the write if anyone has changed the policy meanwhile.
// It asks again only after a 403. Any other failure is for its caller to read back.
func (writer Writer) editPolicy(ctx context.Context, grant grants.Grant, edit func(*policy)) error {
	holder, err := writer.client.holderOf(ctx, grant, writer.client.options)
	if err != nil {
		return err
	}
	current, err := confirmRefusal(ctx, holder.get)
	if err != nil {
		return asAPIError(err)
	}
	edit(current)
	_, err = confirmRefusal(ctx, func() (*policy, error) { return current, holder.set(current) })
	return asAPIError(err)
}

// NotInEffect returns the grants that do not work yet. A policy shows a grant minutes before the resource honours it, so
// this asks each resource as the account itself.
func (c *Client) NotInEffect(ctx context.Context, account string, made []grants.Grant) ([]grants.Grant, error) {
	token, err := c.tokenOf(ctx, account)
	if err != nil {
		return made, err
	}
	asAccount := append(slices.Clone(c.options), withToken(token))
	var pending []grants.Grant
	for _, grant := range made {
		holder, err := c.holderOf(ctx, grant, asAccount)
		if err != nil {
			return made, err
		}
		works, err := holder.allows(grant.Permission())
		if err != nil {
			return made, asAPIError(err)
		}
		if !works {
			pending = append(pending, grant)
		}
	}
	return pending, nil
}
