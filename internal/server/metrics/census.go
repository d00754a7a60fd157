package metrics

import (
	"context"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/upkeep"
	"github.com/stoker/stoker/internal/model"
)

// census reads the database at each scrape, so every replica gives the same figures.
type census struct{ db *txn.DB }

// Describe says nothing, so that Collect may make its gauges anew and drop the series that have gone.
func (census) Describe(chan<- *prometheus.Desc) {}

func (c census) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	counted, err := upkeep.Census(ctx, c.db)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	var all []*prometheus.GaugeVec
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		all = append(all, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels))
		return all[len(all)-1]
	}
	var (
		stacks  = gauge("stoker_stacks", "Stacks.", "env", "status")
		repairs = gauge("stoker_stacks_needing_repair", "Stacks whose state may disagree with the cloud.", "env")
		flagged = gauge("stoker_stacks_needing_attention", "Stacks that have drifted, failed, are unhealthy or are about to expire.", "env")
		gpus    = gauge("stoker_gpus", "GPUs that are deployed, at the fewest instances and at the most.", "env", "bound")
		dollars = gauge("stoker_hourly_cost_dollars", "What is deployed, at list price. Edge clusters have none, and are left out.", "env", "bound")
		runs    = gauge("stoker_runs_unfinished", "Runs that are queued, await approval or are running.", "status")
		oldest  = gauge("stoker_oldest_run_age_seconds", "How long the oldest unfinished run has had its status.", "status")
	)
	for _, count := range counted.Stacks {
		stacks.WithLabelValues(count.Env, string(count.Status)).Set(float64(count.Stacks))
		repairs.WithLabelValues(count.Env).Add(float64(count.NeedRepair))
		flagged.WithLabelValues(count.Env).Add(float64(count.NeedAttention))
		gpus.WithLabelValues(count.Env, "min").Add(float64(count.Footprint.GPUsMin))
		gpus.WithLabelValues(count.Env, "max").Add(float64(count.Footprint.GPUsMax))
		dollars.WithLabelValues(count.Env, "min").Add(count.Footprint.HourlyMin)
		dollars.WithLabelValues(count.Env, "max").Add(count.Footprint.HourlyMax)
	}
	for _, status := range []model.RunStatus{model.RunQueued, model.RunAwaitingApproval, model.RunRunning} {
		runs.WithLabelValues(string(status)).Set(0)
		oldest.WithLabelValues(string(status)).Set(0)
	}
	for _, count := range counted.Unfinished {
		runs.WithLabelValues(string(count.Status)).Set(float64(count.Runs))
		oldest.WithLabelValues(string(count.Status)).Set(time.Since(count.Oldest).Seconds())
	}
	scanned := gauge("stoker_last_scan_age_seconds", "How long ago the environment's last scan ended.", "env")
	for env, at := range counted.ScannedAt {
		scanned.WithLabelValues(env).Set(c.db.Now().Sub(at).Seconds())
	}
	undelivered := gauge("stoker_notifications_undelivered", "Notifications whose last try failed: pending ones are tried again, and failed ones are not.", "target", "status")
	for _, count := range counted.Undelivered {
		undelivered.WithLabelValues(count.Target, string(count.Status)).Set(float64(count.Count))
	}
	gauge("stoker_replicas", "Replicas whose leases have not run out.").WithLabelValues().Set(float64(len(counted.Replicas)))
	replicas, err := c.db.Store.ReplicaConfigs(ctx)
	if err != nil {
		out <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	configs := gauge("stoker_config_replicas", "Replicas, by the config that they use and whether they have refused a newer file.", "digest", "refused")
	for _, replica := range replicas {
		configs.WithLabelValues(replica.Digest, strconv.FormatBool(len(replica.Faults) > 0)).Inc()
	}
	for _, gauges := range all {
		gauges.Collect(out)
	}
}
