// Package fleet is the application: everything that people and Stoker's own workers can do to stacks. The portal, the
// API and Slack hold no rules of their own. They call the services of a [Fleet], each of which is a package below this one.
//
// Two kinds of function are exported from those packages. A method of a Service takes an actor, and checks that the
// actor may do what it asks. A plain function takes a txn.DB or a txn.Tx, checks nobody, and is for Stoker itself.
// The front ends cannot import txn, so they can reach only the first kind.
//
// The packages that have no Service do the shared work. From the bottom up:
//
//	runtype    what each type of run is and does
//	settings   environments, policies, teams and clients
//	txn        a transaction, with its audit entry and its notifications
//	versions   a spec's versions, and what is desired
//	calls      which stacks call which, and whether they still can
//	admission  policy, quotas and the need for approval
//	queue      accepting, ordering and cancelling runs
//	commit     what the end of a run does to its stack
//	observe    what a read of Google does to its stack
//	worker     what the runner may ask: leases, begin, record, finish
//	restore    the first start from a backup
//	upkeep     clearing out old records, and counting the rest
//	metering   reading the fleet's metrics, for its costs and its idle GPUs
//	scheduler  the timers, and the reading of Google for a scan
package fleet

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/fleet/accounts"
	"github.com/stoker/stoker/internal/fleet/approvals"
	"github.com/stoker/stoker/internal/fleet/audit"
	"github.com/stoker/stoker/internal/fleet/automation"
	"github.com/stoker/stoker/internal/fleet/backlogs"
	"github.com/stoker/stoker/internal/fleet/charts"
	"github.com/stoker/stoker/internal/fleet/configuration"
	"github.com/stoker/stoker/internal/fleet/containerlogs"
	"github.com/stoker/stoker/internal/fleet/costs"
	"github.com/stoker/stoker/internal/fleet/deliveries"
	"github.com/stoker/stoker/internal/fleet/executions"
	"github.com/stoker/stoker/internal/fleet/findings"
	"github.com/stoker/stoker/internal/fleet/identities"
	"github.com/stoker/stoker/internal/fleet/inventory"
	"github.com/stoker/stoker/internal/fleet/ownership"
	"github.com/stoker/stoker/internal/fleet/quotas"
	"github.com/stoker/stoker/internal/fleet/restore"
	"github.com/stoker/stoker/internal/fleet/runlog"
	"github.com/stoker/stoker/internal/fleet/runs"
	"github.com/stoker/stoker/internal/fleet/scaling"
	"github.com/stoker/stoker/internal/fleet/scans"
	"github.com/stoker/stoker/internal/fleet/secrets"
	"github.com/stoker/stoker/internal/fleet/shortcuts"
	"github.com/stoker/stoker/internal/fleet/specs"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Fleet is what people can do with the stacks of one installation.
type Fleet struct {
	Stacks        *inventory.Service
	Specs         *specs.Service
	Secrets       *secrets.Service
	Runs          *runs.Service
	Scaling       *scaling.Service
	Shortcuts     *shortcuts.Service
	RunLog        *runlog.Service
	Approvals     *approvals.Service
	Automation    *automation.Service
	Scans         *scans.Service
	Findings      *findings.Service
	Executions    *executions.Service
	Ownership     *ownership.Service
	Accounts      *accounts.Service
	Audit         *audit.Service
	Deliveries    *deliveries.Service
	Quotas        *quotas.Service
	Config        *configuration.Service
	ContainerLogs *containerlogs.Service
	Charts        *charts.Service
	Costs         *costs.Service
	Identities    *identities.Service
	Backlogs      *backlogs.Service

	db *txn.DB
}

// Open makes a database ready to serve. It refuses environments that disagree with the stored stacks, whose resources
// would otherwise be forgotten.
func Open(ctx context.Context, db *txn.DB, reloader *configuration.Reloader) (*Fleet, error) {
	if err := db.Write(ctx, func(tx *txn.Tx) error { return start(ctx, tx) }); err != nil {
		return nil, err
	}
	return &Fleet{
		Stacks:        inventory.New(db),
		Specs:         specs.New(db),
		Secrets:       secrets.New(db),
		Runs:          runs.New(db),
		Scaling:       scaling.New(db),
		Shortcuts:     shortcuts.New(db),
		RunLog:        runlog.New(db),
		Approvals:     approvals.New(db),
		Automation:    automation.New(db),
		Scans:         scans.New(db),
		Findings:      findings.New(db),
		Executions:    executions.New(db),
		Ownership:     ownership.New(db),
		Accounts:      accounts.New(db),
		Audit:         audit.New(db),
		Deliveries:    deliveries.New(db),
		Quotas:        quotas.New(db),
		Config:        configuration.New(db, reloader),
		ContainerLogs: containerlogs.New(db),
		Charts:        charts.New(db),
		Costs:         costs.New(db),
		Identities:    identities.New(db),
		Backlogs:      backlogs.New(db),
		db:            db,
	}, nil
}

func start(ctx context.Context, tx *txn.Tx) error {
	othersServe, err := tx.InUseElsewhere(ctx)
	if err != nil {
		return err
	}
	if err := configuration.CheckEnvironments(ctx, tx.Reads, tx.Settings.Environments, othersServe); err != nil {
		return err
	}
	if err := configuration.StoreEnvironments(ctx, tx); err != nil {
		return err
	}
	if err := tx.StartSuspensionClock(ctx, tx.Now.Add(model.SignInEvery)); err != nil {
		return err
	}
	return restore.AllowForLostHistory(ctx, tx)
}

// Now is the time by the fleet's clock, which a test may have moved.
func (f *Fleet) Now() time.Time { return f.db.Now() }

// Catalog is what Cloud Run offers, which is no secret.
func (f *Fleet) Catalog() *spec.Catalog { return f.db.Settings().Catalog }
