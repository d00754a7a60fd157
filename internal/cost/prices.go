package cost

type rate struct{ vCPU, gibibyte float64 }

type gpu struct {
	name      string
	redundant bool
}

type tier struct {
	instance, workerPool, requestBusy, requestIdle rate
	gpus                                           map[gpu]float64
}

// tiers holds Cloud Run's list prices per second, as of November 2026.
var tiers = map[int]tier{
	1: {
		instance:    rate{0.000018, 0.000002},
		workerPool:  rate{0.000011244, 0.000001235},
		requestBusy: rate{0.000024, 0.0000025},
		requestIdle: rate{0.0000025, 0.0000025},
		gpus: map[gpu]float64{
			{"nvidia-l4", false}:           0.0001867,
			{"nvidia-l4", true}:            0.0002909,
			{"nvidia-rtx-pro-6000", false}: 0.00036522,
			{"nvidia-rtx-pro-6000", true}:  0.00056913,
		},
	},
	2: {
		instance:    rate{0.0000216, 0.0000024},
		workerPool:  rate{0.000013493, 0.000001482},
		requestBusy: rate{0.0000336, 0.0000035},
		requestIdle: rate{0.0000035, 0.0000035},
		gpus: map[gpu]float64{
			{"nvidia-l4", false}:           0.00022404,
			{"nvidia-l4", true}:            0.00034908,
			{"nvidia-rtx-pro-6000", false}: 0.00043826,
			{"nvidia-rtx-pro-6000", true}:  0.00068296,
		},
	},
}
