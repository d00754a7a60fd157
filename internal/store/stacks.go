package store

import (
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// stackColumns is in the order of stackFields. Two columns have older names than their fields: holds_resources is
// HasResources, and held_key is LiveKey.
const stackColumns = `id, env, name, team, resource_key, intent, status, version, applied_version, outputs,
	holds_resources, gpus_min, gpus_max, hourly_min, hourly_max, monthly_min, monthly_max, resource_uid,
	state_created, state_serial, needs_repair, rollout, created_at, updated_at, held_key,
	lost_version, hourly_saved, automation, drift, due_at, deep_at, needs_attention, has_finding, serving, collection, near_expiry, observed,
	own_identity, git, is_temporary`

func stackFields(s *model.Stack) []any {
	var nearExpiry time.Time
	if s.Expiry != nil && s.Expiry.Near {
		nearExpiry = s.Expiry.At
	}
	return []any{
		&s.ID, &s.Env, uniqueColumn{&s.Name, s}, &s.Team, uniqueColumn{(*string)(&s.ResourceKey), s},
		&s.Intent, &s.Status, &s.Version, &s.AppliedVersion, jsonColumn(&s.Outputs),
		&s.HasResources, &s.Footprint.GPUsMin, &s.Footprint.GPUsMax, &s.Footprint.HourlyMin, &s.Footprint.HourlyMax,
		&s.Footprint.MonthlyMin, &s.Footprint.MonthlyMax, &s.ResourceUID,
		&s.StateCreated, &s.StateSerial, repairFlag{&s.NeedsRepair, model.RepairState}, &s.Rollout, millis{&s.CreatedAt}, millis{&s.UpdatedAt}, &s.LiveKey,
		&s.LostVersion, &s.Footprint.HourlySaved, automationColumn(s), jsonColumn(&s.Drift), millis{&s.DueAt}, millis{&s.DeepAt},
		new(s.NeedsAttention()), new(s.Drift.Noteworthy()), servingColumn(s),
		new(s.ResourceKey.Collection()), millis{&nearExpiry}, jsonColumn(&s.Observed), jsonColumn(&s.Identity),
		jsonColumn(&s.Git), &s.Temporary,
	}
}

func stackWithSpec(s *model.Stack) []any { return append(stackFields(s), jsonColumn(&s.Spec)) }

var selectStacks = `SELECT ` + qualified("s", stackColumns) + `, v.spec
	FROM stacks s JOIN versions v ON v.stack_id = s.id AND v.number = s.version `

// Stack finds a stack by its environment and name.
func (r Reads) Stack(ctx context.Context, env, name string) (model.Stack, error) {
	return one(ctx, r.db, "stack", stackWithSpec, selectStacks+`WHERE s.env = $1 AND s.name = $2 AND `+saved("s"), env, name)
}

// StackByID finds a stack by its id.
func (r Reads) StackByID(ctx context.Context, id string) (model.Stack, error) {
	return one(ctx, r.db, "stack", stackWithSpec, selectStacks+`WHERE s.id = $1`, id)
}

// StackOfResource finds the stack that names a cloud resource, or still holds it.
func (r Reads) StackOfResource(ctx context.Context, key model.ResourceKey) (model.Stack, error) {
	return one(ctx, r.db, "stack", stackWithSpec, selectStacks+`WHERE s.resource_key = $1 OR s.held_key = $1`, key)
}

// StackFilter narrows a list of stacks.
type StackFilter struct {
	// Actor limits the list to what that actor may see.
	Actor model.Actor
	// Search is a part of env/name.
	Search string
	// Env, Name and Team must match, unless they are empty.
	Env, Name, Team           string
	NeedAttention, HasFinding bool
}

func (f StackFilter) where() (string, []any) {
	var c conditions
	c.add(saved("s"))
	c.seenBy(f.Actor, "s")
	if f.Search != "" {
		c.add(c.like("s.env || '/' || s.name", "%"+likeEscaper.Replace(strings.ToLower(f.Search))+"%"))
	}
	c.equal("s.env", f.Env)
	c.equal("s.name", f.Name)
	c.equal("s.team", f.Team)
	if f.NeedAttention {
		c.add("s.needs_attention")
	}
	if f.HasFinding {
		c.add("s.has_finding")
	}
	return c.where(), c.args
}

// Stacks lists stacks by environment and name, from the one after afterEnv/afterName.
func (r Reads) Stacks(ctx context.Context, filter StackFilter, afterEnv, afterName string, limit int) ([]model.Stack, error) {
	where, args := filter.where()
	return all(ctx, r.db, stackWithSpec, selectStacks+where+` AND (s.env, s.name) > (`+placeholders(len(args)+1, 2)+`)
		ORDER BY s.env, s.name LIMIT `+placeholders(len(args)+3, 1), append(args, afterEnv, afterName, limit)...)
}

// StackRefsUpTo lists the env/name of the stacks from one backwards.
func (r Reads) StackRefsUpTo(ctx context.Context, filter StackFilter, env, name string, limit int) ([]string, error) {
	where, args := filter.where()
	return all(ctx, r.db, self[string], `SELECT s.env || '/' || s.name FROM stacks s `+where+` AND (s.env, s.name) <= (`+
		placeholders(len(args)+1, 2)+`) ORDER BY s.env DESC, s.name DESC LIMIT `+placeholders(len(args)+3, 1), append(args, env, name, limit)...)
}

// AllStacks is Stacks without pages.
func (r Reads) AllStacks(ctx context.Context, filter StackFilter) ([]model.Stack, error) {
	return r.Stacks(ctx, filter, "", "", math.MaxInt32)
}

// StackRefs lists the env/name of each stack that a filter keeps.
func (r Reads) StackRefs(ctx context.Context, filter StackFilter) ([]string, error) {
	where, args := filter.where()
	return all(ctx, r.db, self[string], `SELECT s.env || '/' || s.name FROM stacks s `+where+` ORDER BY s.env, s.name`, args...)
}

// DeployedStack is a stack with its applied spec, or with its latest spec if none is applied.
type DeployedStack struct {
	model.Stack
	Applied spec.Spec
}

// StacksIn lists the stacks of some environments that hold resources, or have lost them.
func (r Reads) StacksIn(ctx context.Context, envs []string) ([]DeployedStack, error) {
	var c conditions
	c.among("s.env", envs)
	return r.deployedStacks(ctx, c)
}

// StacksAmong is StacksIn for the stacks with some ids.
func (r Reads) StacksAmong(ctx context.Context, ids []string) (stacks []DeployedStack, err error) {
	const idsAtOnce = 500
	for some := range slices.Chunk(ids, idsAtOnce) {
		var c conditions
		c.among("s.id", some)
		found, err := r.deployedStacks(ctx, c)
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, found...)
	}
	return stacks, nil
}

func (r Reads) deployedStacks(ctx context.Context, c conditions) ([]DeployedStack, error) {
	return all(ctx, r.db, func(s *DeployedStack) []any { return append(stackFields(&s.Stack), jsonColumn(&s.Applied)) },
		`SELECT `+qualified("s", stackColumns)+`, v.spec FROM stacks s
		JOIN versions v ON v.stack_id = s.id AND v.number = coalesce(nullif(s.applied_version, 0), s.version) `+c.where()+`
		AND (s.holds_resources OR s.lost_version > 0)`, c.args...)
}

// MakeDue has automation look at each stack of an environment.
func (tx *Tx) MakeDue(ctx context.Context, env string) error {
	return tx.exec(ctx, `UPDATE stacks SET due_at = 1 WHERE env = $1`, env)
}

// DueStacks lists the ids of the stacks that automation should look at, the longest overdue first.
func (r Reads) DueStacks(ctx context.Context, now time.Time) ([]string, error) {
	return all(ctx, r.db, self[string], `SELECT id FROM stacks WHERE due_at > 0 AND due_at <= $1 ORDER BY due_at`, millis{&now})
}

// StackToCheck finds the stack that has waited longest for its daily check. It finds none while a run with the
// same cause as check is unfinished.
func (r Reads) StackToCheck(ctx context.Context, now time.Time, check model.Run) (model.Stack, error) {
	return one(ctx, r.db, "stack", stackWithSpec, selectStacks+`WHERE s.deep_at > 0 AND s.deep_at <= $1
		AND NOT EXISTS (SELECT 1 FROM runs WHERE finished_at = 0 AND cause = $2) ORDER BY s.deep_at LIMIT 1`, millis{&now}, check.Cause)
}

// Expiring lists the stacks that an actor may see whose expiry is near, the nearest first.
func (r Reads) Expiring(ctx context.Context, actor model.Actor, limit int) ([]model.Stack, error) {
	var c conditions
	c.seenBy(actor, "s")
	query := selectStacks + c.where() + ` AND s.near_expiry > 0 ORDER BY s.near_expiry, s.env, s.name LIMIT ` + c.arg(limit)
	return all(ctx, r.db, stackWithSpec, query, c.args...)
}

// MarkAllForRepair has every stack repaired, and its previews count as outdated.
func (tx *Tx) MarkAllForRepair(ctx context.Context) error {
	if err := tx.exec(ctx, `UPDATE stacks SET needs_repair = TRUE, state_serial = state_serial + 1`); err != nil {
		return err
	}
	return tx.voidBookmarks(ctx)
}

// InsertStack adds a stack. Its first version is added separately.
func (tx *Tx) InsertStack(ctx context.Context, stack model.Stack) error {
	return tx.writeStack(ctx, stack.ID, func() error { return tx.insert(ctx, "stacks", stackColumns, stackFields(&stack)) })
}

// UpdateStack writes a stack that was read in the same transaction.
func (tx *Tx) UpdateStack(ctx context.Context, stack model.Stack) error {
	return tx.writeStack(ctx, stack.ID, func() error {
		return tx.update(ctx, "stacks", stackColumns, stackFields(&stack))
	})
}

// DeleteStack removes a stack with its versions, runs and events.
func (tx *Tx) DeleteStack(ctx context.Context, id string) error {
	return tx.writeStack(ctx, id, func() error { return tx.exec(ctx, `DELETE FROM stacks WHERE id = $1`, id) })
}
