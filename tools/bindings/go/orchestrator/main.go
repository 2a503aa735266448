// Usage: orchestrator [--init] MANIFEST_FOLDER STATE_FOLDER
package main

import (
	"berth"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const node = "{apiVersion: v1, kind: Node, metadata: {name: local}, status: {allocatable: {cpu: 4, memory: 4Gi, pods: 110}}}"
const shell = `echo $$ >pid && "$@" >log 2>&1 && : >succeeded`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// tend starts the pod once and reports on it, or stops it.
func tend(s *berth.Scheduler, pod berth.PodStatus, eviction uint64, home string) error {
	lock := must(os.Open(must(home, os.MkdirAll(home, 0o700))))
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil { // Its process holds the lock.
		if eviction != 0 {
			return exec.Command("/bin/sh", "-c", `kill -9 -$(cat "$0/pid")`, home).Run()
		}
		return s.SetPhase(pod.Pod, pod.UID, berth.Running, "")
	} else if eviction != 0 {
		return s.Settle(eviction, berth.Done, "")
	} else if _, err := os.Stat(home + "/succeeded"); err == nil {
		return s.SetPhase(pod.Pod, pod.UID, berth.Succeeded, "")
	} else if _, err := os.Stat(home + "/pid"); err == nil {
		return s.SetPhase(pod.Pod, pod.UID, berth.Failed, "")
	}
	runnable, err := s.Resolve(pod.Pod, pod.UID, berth.ResolveOptions{})
	if err != nil {
		return err
	}
	run := exec.Command("/bin/sh", append([]string{"-c", shell, "sh"}, runnable.Containers[0].Argv...)...)
	run.Dir, run.Env = home, append(os.Environ(), runnable.Containers[0].Environ()...)
	run.ExtraFiles, run.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	defer func() { go run.Wait() }()
	return run.Start()
}

func main() {
	folder, state := os.Args[len(os.Args)-2], os.Args[len(os.Args)-1]
	mode := map[string]berth.Mode{"--init": berth.CreateIfMissing}[os.Args[1]]
	s := must(berth.Open(state+"/store", berth.Options{Mode: mode, ServeOperators: true}))
	must(s.Apply([]byte(node), berth.ApplyOptions{}))
	for {
		if _, err := s.Deliver(folder, "folder", berth.DeliverOptions{KeepEdits: true}); err != nil {
			log.Print(err) // A bad file changes nothing.
		}
		must(s.Step())
		open := map[string]uint64{}
		for _, effect := range must(s.OpenEffects()) {
			open[string(effect.Type)+effect.UID] = effect.ID
		}
		for _, pod := range must(s.ListPodStatus(berth.Query{Node: "local"})) {
			if eviction := open["evict"+pod.UID]; eviction != 0 || open["bind"+pod.UID] != 0 || pod.State == "bound" {
				if err := tend(s, pod, eviction, fmt.Sprintf("%s/pods/%x", state, pod.UID)); err != nil {
					log.Print(err) // It lacks a ConfigMap, say, or has just been deleted.
				}
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		s.Wait(ctx)
		cancel()
	}
}
