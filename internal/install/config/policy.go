package config

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

type policyFile struct {
	Regions        []string `yaml:"regions" doc:"The regions that a spec may name."`
	GPUs           []string `yaml:"gpus" doc:"The types of GPU that a spec may name."`
	Registries     []string `yaml:"registries" doc:"Where images may come from. Each is a host or a path, and matches whole parts of an image's full name."`
	PublicServices *bool    `yaml:"publicServices" doc:"With false, no service may be public."`
	RequiredLabels []string `yaml:"requiredLabels" doc:"Labels that every spec must have."`
	MaxLifetime    string   `yaml:"maxLifetime" doc:"A stack is parked this long after its first deployment. From 10m to 366d."`
	// Quota is by region, and then by type.
	Quota      map[string]map[string]*float64 `yaml:"quota" doc:"The most GPUs, by region and then by type, for all environments of the project together."`
	Overcommit *float64                       `yaml:"overcommit" doc:"From 1 to 100. The instances that a service may add above its minimum count against quotas as one over this. The default is 1."`
	Teams      map[string]allowance           `yaml:"teams" doc:"What each team may use, by name. * is for every team that is not named."`
	Approval   approval                       `yaml:"approval" doc:"When a second person must agree to a run."`
	Idle       spec.Idle                      `yaml:"idle" doc:"The defaults for a spec's idle, with the same keys: after, below and action."`
}

type allowance struct {
	ServiceAccounts []string `yaml:"serviceAccounts" doc:"Ids or addresses. default is Compute's default account. In this and the next lists, * matches any part of a name."`
	Secrets         []string `yaml:"secrets" doc:"Existing secrets, as NAME or projects/PROJECT/secrets/NAME."`
	Buckets         []string `yaml:"buckets" doc:"Buckets to read and write."`
	ReadOnlyBuckets []string `yaml:"readOnlyBuckets" doc:"Buckets only to read."`
	Subscriptions   []string `yaml:"subscriptions" doc:"Pub/Sub subscriptions, by short or full name."`
	Topics          []string `yaml:"topics" doc:"Pub/Sub topics, by short or full name."`
	CloudSQL        []string `yaml:"cloudSql" doc:"Connection names, as PROJECT:REGION:INSTANCE."`
	Networks        []string `yaml:"networks" doc:"Networks, subnetworks and connectors. A network stands for its subnetworks."`
	GPUs            *float64 `yaml:"gpus" doc:"The most GPUs that the team may hold in this environment."`
	MonthlyBudget   *float64 `yaml:"monthlyBudget" doc:"The most that its stacks may be able to cost in a month, in US dollars at list price."`
}

type approval struct {
	Always               bool     `yaml:"always" doc:"Every change needs approval, except one that only lowers a count."`
	Destructive          bool     `yaml:"destructive" doc:"A destroy or a replacement needs approval."`
	AboveHourlyIncrease  *float64 `yaml:"aboveHourlyIncrease" doc:"A change needs approval if it can add more than these US dollars an hour."`
	AboveMonthlyIncrease *float64 `yaml:"aboveMonthlyIncrease" doc:"The same for a month."`
	LapsesAfter          string   `yaml:"lapsesAfter" doc:"A request that nobody answers is cancelled after this long, from 1m to 30d. The default is 24h."`
}

const day = 24 * time.Hour

func (r *reader) readPolicy(at keyPath, f policyFile) policy.Policy {
	r.refuseBlanks(at)
	asks := at.in("approval")
	p := policy.Policy{
		Regions:        r.readList(at.in("regions"), f.Regions, r.readRegion),
		GPUs:           r.readList(at.in("gpus"), f.GPUs, r.readGPU),
		Registries:     r.readList(at.in("registries"), f.Registries, readRegistry),
		RequiredLabels: r.readList(at.in("requiredLabels"), f.RequiredLabels, readLabel),
		NoPublic:       f.PublicServices != nil && !*f.PublicServices,
		MaxLifetime:    r.duration(at.in("maxLifetime"), f.MaxLifetime, 10*time.Minute, 366*day, "10m to 366d"),
		Quota:          r.readQuota(at.in("quota"), f.Quota),
		Teams:          map[string]policy.Allowance{},
		Approval: policy.Approval{
			Always: f.Approval.Always, Destructive: f.Approval.Destructive,
			AboveHourly:  r.dollars(asks.in("aboveHourlyIncrease"), f.Approval.AboveHourlyIncrease),
			AboveMonthly: r.dollars(asks.in("aboveMonthlyIncrease"), f.Approval.AboveMonthlyIncrease),
			LapsesAfter:  r.duration(asks.in("lapsesAfter"), f.Approval.LapsesAfter, time.Minute, 30*day, "1m to 30d"),
		},
	}
	if !p.Approval.WeighsCost() && !p.Approval.Destructive && f.Approval.LapsesAfter != "" {
		r.refuse(asks, "asks for none; add always, destructive, aboveHourlyIncrease or aboveMonthlyIncrease")
	}
	p.Idle = f.Idle
	p.Idle.Action = spec.IdleAction(strings.ToLower(strings.TrimSpace(string(f.Idle.Action))))
	for _, fault := range p.Idle.Faults() {
		r.refuse(at.in("idle", fault.Path), "%s", fault.Message)
	}
	if f.Overcommit != nil {
		p.Overcommit = *f.Overcommit
		if !(p.Overcommit >= 1 && p.Overcommit <= 100) {
			r.refuse(at.in("overcommit"), "must be from 1 to 100")
		}
	}
	for _, name := range sortedKeys(f.Teams) {
		p.Teams[name] = r.readAllowance(at.in("teams", name), name, f.Teams[name])
	}
	return p
}

func (r *reader) readAllowance(at keyPath, name string, f allowance) policy.Allowance {
	teams := r.Access.Members.Teams
	if name != policy.OtherTeams && name != model.DefaultTeam &&
		(!model.IsTeamName(name) || (len(teams) > 0 && !slices.Contains(teams, name))) {
		r.refuse(at, `is not one of the teams; use "*" or one of %s`, strings.Join(append(slices.Clone(teams), model.DefaultTeam), ", "))
	}
	a := policy.Allowance{
		ServiceAccounts: r.readList(at.in("serviceAccounts"), f.ServiceAccounts, func(typed string) (string, string) {
			return readPattern(strings.TrimPrefix(strings.ToLower(typed), "serviceaccount:"))
		}),
		Buckets:         r.readList(at.in("buckets"), f.Buckets, readBucketPattern),
		ReadOnlyBuckets: r.readList(at.in("readOnlyBuckets"), f.ReadOnlyBuckets, readBucketPattern),
		Subscriptions:   r.readList(at.in("subscriptions"), f.Subscriptions, readPattern),
		Topics:          r.readList(at.in("topics"), f.Topics, readPattern),
		CloudSQL:        r.readList(at.in("cloudSql"), f.CloudSQL, readInstancePattern),
		Secrets:         r.readList(at.in("secrets"), f.Secrets, readPattern),
		Networks:        r.readList(at.in("networks"), f.Networks, readPattern),
		MonthlyBudget:   r.dollars(at.in("monthlyBudget"), f.MonthlyBudget),
	}
	if f.GPUs != nil {
		a.GPUs = new(r.count(at.in("gpus"), f.GPUs))
	}
	return a
}

func (r *reader) readQuota(at keyPath, f map[string]map[string]*float64) map[model.QuotaKey]int {
	quota := map[model.QuotaKey]int{}
	for _, typedRegion := range sortedKeys(f) {
		region, fault := r.readRegion(typedRegion)
		if len(f[typedRegion]) == 0 && fault == "" {
			fault = "needs a count for each type, as in {nvidia-l4: 3}"
		}
		if fault != "" {
			r.refuse(at.in(typedRegion), "%s", fault)
		}
		for _, typedGPU := range sortedKeys(f[typedRegion]) {
			gpu, fault := r.readGPU(typedGPU)
			slot := model.QuotaKey{Region: region, GPU: gpu}
			if _, twice := quota[slot]; twice && fault == "" {
				fault = "is given twice"
			}
			if fault != "" {
				r.refuse(at.in(typedRegion, typedGPU), "%s", fault)
			}
			quota[slot] = r.count(at.in(typedRegion, typedGPU), f[typedRegion][typedGPU])
		}
	}
	return quota
}

// count takes a float, because the YAML library would silently truncate 2.5 to fit an int.
func (r *reader) count(at keyPath, given *float64) int {
	if given == nil || *given != math.Trunc(*given) || *given < 0 || *given > 1e6 {
		r.refuse(at, "takes a whole number of GPUs, from 0 to a million")
		return 0
	}
	return int(*given)
}

func (r *reader) dollars(at keyPath, given *float64) *float64 {
	if given != nil && !(*given >= 0 && *given <= 1e12) {
		r.refuse(at, "takes US dollars, 0 or more")
	}
	return given
}

func (r *reader) readRegion(typed string) (region, fault string) {
	region = strings.ToLower(strings.TrimSpace(typed))
	if _, known := r.Catalog.Regions[region]; !known {
		fault = "is not a region of the catalog"
	}
	return region, fault
}

func (r *reader) readGPU(typed string) (gpu, fault string) {
	gpu = r.Catalog.GPUType(typed)
	if r.Catalog.GPUs[gpu] == nil {
		fault = "is not a GPU of the catalog, which has " + strings.Join(r.Catalog.GPUTypes(), ", ")
	}
	return gpu, fault
}

var (
	registryPattern = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+(:\d+)?(/[a-z0-9._-]+)*$`)
	labelPattern    = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)
	namePattern     = regexp.MustCompile(`^[\w*][\w*@.:/-]*$`)
)

func readRegistry(typed string) (registry, fault string) {
	registry = strings.TrimRight(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(typed), "https://"), "/*"), "/")
	if !registryPattern.MatchString(registry) {
		fault = "takes a registry's host, with or without a path, as in us-docker.pkg.dev/acme or docker.io/library"
	}
	return registry, fault
}

func readLabel(typed string) (label, fault string) {
	if !labelPattern.MatchString(typed) || strings.HasPrefix(typed, "stoker-") {
		fault = "takes a label's name in lower case, as in cost-center, that does not begin with stoker-"
	}
	return typed, fault
}

func readPattern(typed string) (pattern, fault string) {
	if !namePattern.MatchString(typed) || path.Clean(typed) != typed {
		fault = "takes one name, in which * may stand for any part"
	}
	return typed, fault
}

func readBucketPattern(typed string) (pattern, fault string) {
	return readPattern(strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(typed), "gs://"), "/"))
}

func readInstancePattern(typed string) (pattern, fault string) {
	if !strings.ContainsAny(typed, ":*") {
		return typed, "takes a connection name, PROJECT:REGION:INSTANCE, in which * may stand for any part"
	}
	return readPattern(strings.ToLower(typed))
}
