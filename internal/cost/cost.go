// Package cost estimates what a spec costs at Google's list prices, in US dollars.
package cost

import (
	"math"

	"github.com/stoker/stoker/programs/spec"
)

// HoursPerMonth is the month that Google's price calculator uses.
const HoursPerMonth = 730

// Estimate runs from the fewest instances that a spec allows to the most. It leaves out requests,
// network traffic, the free tier and discounts.
type Estimate struct {
	HourlyMin  float64 `json:"hourlyMin"`
	HourlyMax  float64 `json:"hourlyMax"`
	MonthlyMin float64 `json:"monthlyMin"`
	MonthlyMax float64 `json:"monthlyMax"`
}

// Hourly makes an estimate from its hourly bounds.
func Hourly(least, most float64) Estimate {
	least, most = round(least, 6), round(most, 6) // First, so that the month is always 730 of the hours shown.
	return Estimate{
		HourlyMin: least, HourlyMax: most,
		MonthlyMin: round(least*HoursPerMonth, 2), MonthlyMax: round(most*HoursPerMonth, 2),
	}
}

// Of prices a parsed spec.
func Of(s spec.Spec, catalog *spec.Catalog) Estimate {
	prices := tiers[catalog.Regions[s.Region]]
	idle, busy := prices.instance, prices.instance
	if s.Kind == spec.KindWorkerPool {
		idle, busy = prices.workerPool, prices.workerPool
	} else if s.Service.Billing == spec.BillingRequest {
		idle, busy = prices.requestIdle, prices.requestBusy
	}
	perHour := func(r rate) float64 {
		var perSecond float64
		for _, container := range s.Containers {
			perSecond += container.CPU.Value()*r.vCPU + container.Memory.Value()/(1<<30)*r.gibibyte
		}
		if s.GPU != nil {
			perSecond += prices.gpus[gpu{s.GPU.Type, s.GPU.ZonalRedundancy}]
		}
		return perSecond * 3600
	}
	least, most := s.InstanceRange()
	return Hourly(float64(least)*perHour(idle), float64(most)*perHour(busy))
}

func round(amount float64, places int) float64 {
	scale := math.Pow10(places)
	return math.Round(amount*scale) / scale
}
