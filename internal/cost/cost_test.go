package cost

import (
	"math"
	"testing"

	"github.com/stoker/stoker/programs/spec"
)

// The expected prices were worked out apart from this package, from Google's rates per second.
func TestListPrices(t *testing.T) {
	t.Parallel()
	catalog := spec.DefaultCatalog()
	for fields, want := range map[string][2]float64{
		"kind: workerPool, region: us-central1, gpu: {type: l4}":                          {0.9052, 0.9052},
		"kind: workerPool, region: us-central1, gpu: {type: l4}, scaling: {instances: 0}": {0, 0},
		"kind: workerPool, region: us-central1, gpu: {type: rtx-pro-6000}":                {2.4800, 2.4800},
		"kind: workerPool, region: us-central1, gpu: {type: l4, zonalRedundancy: true}":   {1.2803, 1.2803},
		"kind: workerPool, region: asia-southeast1, gpu: {type: l4}":                      {1.0862, 1.0862},
		"kind: service, region: us-central1, gpu: {type: l4}, scaling: {min: 1, max: 3}":  {1.0465, 3.1396},
		"kind: service, region: us-central1, gpu: {type: rtx-pro-6000}":                   {0, 3.1868},
		"kind: service, region: us-central1, scaling: {min: 1, max: 1}":                   {0.0135, 0.0909},
	} {
		parsed, report := spec.Parse(spec.Source{Text: []byte("{name: a, containers: [{image: i}], " + fields + "}")}, catalog)
		if report.Errors != nil {
			t.Fatal(report.Errors)
		}
		got := Of(parsed, catalog)
		if math.Abs(got.HourlyMin-want[0]) > 0.00005 || math.Abs(got.HourlyMax-want[1]) > 0.00005 || math.Abs(got.MonthlyMax-730*want[1]) > 0.05 {
			t.Errorf("%s: got %+v, want %v an hour", fields, got, want)
		}
		if again := Hourly(got.HourlyMin, got.HourlyMax); again != got {
			t.Errorf("%s: the stored hourly prices give %+v, want %+v", fields, again, got)
		}
	}
}

func TestEverythingOnOfferHasAPrice(t *testing.T) {
	t.Parallel()
	catalog := spec.DefaultCatalog()
	for region, tier := range catalog.Regions {
		if tiers[tier].instance.vCPU == 0 {
			t.Errorf("%s has no prices", region)
		}
	}
	for _, offer := range catalog.GPUs {
		for _, region := range offer.Regions {
			if prices := tiers[catalog.Regions[region]].gpus; prices[gpu{offer.Type, false}] == 0 || prices[gpu{offer.Type, true}] == 0 {
				t.Errorf("%s has no price in %s", offer.Type, region)
			}
		}
	}
}
