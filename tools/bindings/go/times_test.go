package berth_test

import (
	"berth"
	"fmt"
	"os"
	"testing"
	"time"
)

func only[T any](_ T, err error) error { return err }

// TestCallTimes is Go's part of tests/bench/bindings/compare.py, which has the method.
func TestCallTimes(t *testing.T) {
	site := os.Getenv("BERTH_BENCH_SITE")
	if site == "" {
		t.Skip("only for the benchmark")
	}
	const rounds, calls = 200, 10
	s := open(t, berth.Options{}, site)
	must(s.Step())
	report := berth.Report{Phase: berth.Running, Ready: true, Containers: []berth.ContainerReport{{Name: "main", Restarts: 1}}}
	measure := func(name string, call func() error) {
		least := time.Hour
		for round := 0; round < rounds; round++ {
			start := time.Now()
			for i := 0; i < calls; i++ {
				check(call())
			}
			if took := time.Since(start); took < least {
				least = took
			}
		}
		fmt.Println(name, least.Seconds()*1e6/calls)
	}
	measure("heartbeat", func() error { return s.Heartbeat("n1") })
	measure("report", func() error { return s.Report("web", "web-1", report) })
	measure("step", func() error { return only(s.Step()) })
	measure("open_effects", func() error { return only(s.OpenEffects()) })
	measure("pod_status", func() error { return only(s.GetPodStatus("web")) })
	measure("get", func() error { return only(s.Get("Pod", "web")) })
	measure("resolve", func() error { return only(s.Resolve("web", "web-1", berth.ResolveOptions{})) })
}
