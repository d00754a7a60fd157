package store

import (
	"context"
	"strings"

	"github.com/stoker/stoker/internal/model"
)

// runColumns is in the order of runFields. Some columns have older names than their fields: basis is PlanFingerprint,
// touched is MayHaveWritten, ordered is Params, claim is Reservation, and released is Shortcut.
const runColumns = `id, stack_id, operation, status, version, base_version, preview_id, basis, cancellation, touched,
	changes, error, actor, via, idempotency_key, created_at, started_at, finished_at, disruption, log_expired, cause, ordered, capacity,
	claim, approval, revision, by_admin, released, lane, proposal, request_fingerprint, footprint_before, acts_for, by_proposer`

func runFields(r *model.Run) []any {
	return []any{
		&r.ID, &r.StackID, &r.Operation, &r.Status, &r.Version, &r.BaseVersion, &r.PreviewID, &r.PlanFingerprint, &r.Cancellation, &r.MayHaveWritten,
		jsonColumn(&r.Changes), jsonColumn(&r.Error), &r.Actor, &r.Via, &r.IdempotencyKey,
		millis{&r.CreatedAt}, millis{&r.StartedAt}, millis{&r.FinishedAt}, &r.Disruption, &r.LogExpired,
		&r.Cause, jsonColumn(&r.Params), jsonColumn(&r.Capacity), jsonColumn(&r.Reservation), jsonColumn(&r.Approval), &r.Revision, &r.ByAdmin,
		jsonColumn(&r.Shortcut), &r.Lane, jsonColumn(&r.Proposal), &r.RequestFingerprint, jsonColumn(&r.FootprintBefore), &r.ActsFor, &r.ByProposer,
	}
}

// runInContext lists the fields that selectRuns fills: the run's own, and those that come from its stack and its queue.
func runInContext(r *model.Run) []any {
	return append(runFields(r), &r.Seq, &r.Env, uniqueColumn{value: &r.StackName}, &r.Team, &r.StackUnsaved, &r.Ahead, &r.BehindRepair)
}

// inQueue is true of the runs in a table that hold a place in their stacks' queues.
func inQueue(table string) string {
	return table + `.finished_at = 0 AND ` + table + `.status <> 'awaitingApproval'`
}

// isAhead is true of each run e that the queued run r must wait for. model.Lane explains the rule.
var isAhead = `e.stack_id = r.stack_id AND ` + inQueue("e") + ` AND (
	(e.lane = r.lane AND e.place < r.place) OR (r.lane = '' AND e.lane <> '')
	OR (r.lane = 'rollback' AND e.lane = '' AND e.status = 'running'))`

var selectRuns = `SELECT ` + qualified("r", runColumns) + `, r.seq, s.env, s.name, s.team, s.version = 0,
	CASE WHEN r.status = 'queued'
		THEN (SELECT count(*) FROM runs e WHERE ` + isAhead + `) ELSE 0 END,
	r.status = 'queued' AND r.lane = '' AND EXISTS (SELECT 1 FROM leases l WHERE l.stack_id = r.stack_id AND l.run_id = '')
	FROM runs r JOIN stacks s ON s.id = r.stack_id `

// Run finds a run by its id.
func (r Reads) Run(ctx context.Context, id string) (model.Run, error) {
	return one(ctx, r.db, "run", runInContext, selectRuns+`WHERE r.id = $1`, id)
}

// RunByKey finds the run that an actor requested on a stack with an idempotency key.
func (r Reads) RunByKey(ctx context.Context, stackID, actor, key string) (model.Run, error) {
	return one(ctx, r.db, "run", runInContext,
		selectRuns+`WHERE r.stack_id = $1 AND r.actor = $2 AND r.idempotency_key = $3 AND r.idempotency_key <> ''`, stackID, actor, key)
}

// Runs lists a stack's runs from before a Seq, newest first. It leaves out the autoscaler's.
func (r Reads) Runs(ctx context.Context, stackID string, before int64, limit int) ([]model.Run, error) {
	return all(ctx, r.db, runInContext, selectRuns+`WHERE r.stack_id = $1 AND r.seq < $2 AND NOT `+isAutoscale+` ORDER BY r.seq DESC LIMIT $3`,
		stackID, before, limit)
}

// RunsAfter lists the runs of the same stack that were accepted after a run.
func (r Reads) RunsAfter(ctx context.Context, run model.Run) ([]model.Run, error) {
	return all(ctx, r.db, runInContext, selectRuns+`WHERE r.stack_id = $1 AND r.seq > $2 ORDER BY r.seq`, run.StackID, run.Seq)
}

// UnfinishedRunsOf lists a stack's running and queued runs of every lane, in order.
func (r Reads) UnfinishedRunsOf(ctx context.Context, stackID string) ([]model.Run, error) {
	return all(ctx, r.db, runInContext, selectRuns+`WHERE r.stack_id = $1 AND `+inQueue("r")+` ORDER BY r.place`, stackID)
}

// Awaiting lists the runs that await approval and that an actor may see, oldest first. stackID may be empty.
func (r Reads) Awaiting(ctx context.Context, actor model.Actor, stackID string) ([]model.Run, error) {
	var c conditions
	c.seenBy(actor, "s")
	if len(c.terms) > 0 { // coalesce hides the terms from SQLite's planner, which would go through every stack of the team.
		c.terms = []string{"coalesce(" + strings.Join(c.terms, " AND ") + ", FALSE)"}
	}
	c.equal("r.stack_id", stackID)
	return all(ctx, r.db, runInContext, selectRuns+c.where()+` AND r.finished_at = 0 AND r.status = 'awaitingApproval' ORDER BY r.seq`, c.args...)
}

// DeploymentOfPreview finds the first deployment that named a preview.
func (r Reads) DeploymentOfPreview(ctx context.Context, preview model.Run) (model.Run, error) {
	return one(ctx, r.db, "run", runInContext,
		selectRuns+`WHERE r.stack_id = $1 AND r.seq > $2 AND r.preview_id = $3 ORDER BY r.seq LIMIT 1`,
		preview.StackID, preview.Seq, preview.ID)
}

// LastDeployed returns the version of the last deployment that succeeded or that Google finished, or 0.
func (r Reads) LastDeployed(ctx context.Context, stackID string) (int, error) {
	return one(ctx, r.db, "run", self[int], `SELECT coalesce((SELECT version FROM runs
		WHERE stack_id = $1 AND `+deployed+` ORDER BY place DESC LIMIT 1), 0)`, stackID)
}

// VersionOfRevision finds the version that made a revision.
func (r Reads) VersionOfRevision(ctx context.Context, stackID, revision string) (model.Version, error) {
	return one(ctx, r.db, "revision", versionFields, `SELECT `+versionColumns+` FROM versions WHERE stack_id = $1
		AND number = (SELECT version FROM runs WHERE stack_id = $1 AND revision = $2 AND `+deployed+` ORDER BY place LIMIT 1)`, stackID, revision)
}

// deployed is true of the runs that may have made a revision. One that did not succeed names a revision only if Google finished it.
const deployed = `operation = 'up' AND (status = 'succeeded' OR revision <> '')`

func rollbackPointFields(p *model.RollbackPoint) []any { return []any{&p.Revision, &p.Version} }

// RollbackPointOfVersion finds the rollback point that the last deployment of a version made.
func (r Reads) RollbackPointOfVersion(ctx context.Context, stackID string, version int) (model.RollbackPoint, error) {
	return one(ctx, r.db, "version", rollbackPointFields,
		`SELECT revision, version FROM runs WHERE stack_id = $1 AND version = $2 AND `+deployed+` ORDER BY place DESC LIMIT 1`, stackID, version)
}

// RollbackPoints lists the rollback points of a stack's last 200 deployments, oldest first.
func (r Reads) RollbackPoints(ctx context.Context, stackID string) ([]model.RollbackPoint, error) {
	return all(ctx, r.db, rollbackPointFields, `SELECT revision, version FROM
		(SELECT revision, version, place FROM runs WHERE stack_id = $1 AND `+deployed+` ORDER BY place DESC LIMIT 200) newest ORDER BY place`, stackID)
}

// UnfinishedRuns lists every stack's unfinished runs, the newest first.
func (r Reads) UnfinishedRuns(ctx context.Context) ([]model.Run, error) {
	return all(ctx, r.db, runInContext, selectRuns+`WHERE r.finished_at = 0 ORDER BY r.seq DESC`)
}

// LastAttempt finds the last deployment that was allowed to write.
func (r Reads) LastAttempt(ctx context.Context, stackID string) (model.Run, error) {
	return one(ctx, r.db, "run", runInContext,
		selectRuns+`WHERE r.stack_id = $1 AND r.operation = 'up' AND r.touched ORDER BY r.place DESC LIMIT 1`, stackID)
}

// InsertRun adds a run at the end of its stack's queue.
func (tx *Tx) InsertRun(ctx context.Context, run model.Run) error {
	if err := tx.insert(ctx, "runs", runColumns, runFields(&run)); err != nil {
		return err
	}
	return tx.MoveToEnd(ctx, run)
}

// MoveToEnd puts a run behind all others of its stack.
func (tx *Tx) MoveToEnd(ctx context.Context, run model.Run) error {
	return tx.exec(ctx, `UPDATE runs SET place = (SELECT max(place) + 1 FROM runs WHERE stack_id = $2) WHERE id = $1`, run.ID, run.StackID)
}

// UpdateRun writes a run that was read in the same transaction.
func (tx *Tx) UpdateRun(ctx context.Context, run model.Run) error {
	return tx.update(ctx, "runs", runColumns, runFields(&run))
}

// Plan finds a preview's saved plan.
func (r Reads) Plan(ctx context.Context, runID string) ([]byte, error) {
	return one(ctx, r.db, "plan", self[[]byte], `SELECT plan FROM plans WHERE run_id = $1`, runID)
}

// InsertPlan saves a preview's plan.
func (tx *Tx) InsertPlan(ctx context.Context, run model.Run, plan []byte) error {
	return tx.exec(ctx, `INSERT INTO plans (run_id, stack_id, plan) VALUES ($1, $2, $3)`, run.ID, run.StackID, plan)
}

// DeletePlans removes all of a stack's plans.
func (tx *Tx) DeletePlans(ctx context.Context, stackID string) error {
	return tx.exec(ctx, `DELETE FROM plans WHERE stack_id = $1`, stackID)
}
