package runner

import (
	"context"
	"time"

	"github.com/stoker/stoker/internal/cloudrun"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
)

// kind is all that the runner knows of a kind of workload.
type kind struct {
	// program also gives the workload's identity, in the cloud and in the state.
	program func(programs.Deployment) programs.Program
	// timeLimit allows for a repair that waits out one GPU start of 30 minutes, and then for another.
	timeLimit time.Duration
}

var kinds = map[spec.Kind]kind{
	spec.KindService:    {programs.Service, 90 * time.Minute},
	spec.KindWorkerPool: {programs.WorkerPool, 90 * time.Minute},
	spec.KindJob:        {programs.Job, 90 * time.Minute},
}

// companions tells, by Pulumi's type, whether one of a program's other resources exists.
var companions = map[string]func(client *cloudrun.Client, ctx context.Context, id string) (bool, error){
	programs.SecretType: (*cloudrun.Client).HasSecret,
	programs.CronType:   (*cloudrun.Client).HasCron,
}
