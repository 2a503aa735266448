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
const start = `echo $$ >pid && "$@" >log 2>&1 && : >succeeded`
const stop = `cd "$0" && { flock -n . rm -r "$PWD" || kill -9 -$(cat pid); }`

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func warn(_ any, err error) {
	if err != nil {
		log.Print(err)
	}
}

func exists(path string) bool { return syscall.Access(path, 0) == nil }

// tend starts the pod unless that has been done, and reports how it is.
func tend(s *berth.Scheduler, pod berth.PodStatus, home string) error {
	lock := must(os.Open(must(home, os.MkdirAll(home, 0o700))))
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil { // Its process holds the lock.
		return s.SetPhase(pod.Pod, pod.UID, berth.Running, "")
	} else if exists(home + "/succeeded") {
		return s.SetPhase(pod.Pod, pod.UID, berth.Succeeded, "")
	} else if exists(home + "/pid") {
		return s.SetPhase(pod.Pod, pod.UID, berth.Failed, "")
	}
	runnable, err := s.Resolve(pod.Pod, pod.UID, berth.ResolveOptions{})
	if err != nil {
		return err
	}
	main, run := runnable.Containers[0], exec.Command("/bin/sh", "-c", start, "sh")
	if main.UsesEntrypoint {
		run.Args = append(run.Args, main.Image)
	}
	run.Args, run.Dir, run.Env = append(run.Args, main.Argv...), home, append(os.Environ(), main.Environ()...)
	run.ExtraFiles, run.SysProcAttr = []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	if err := run.Start(); err != nil {
		return s.SetPhase(pod.Pod, pod.UID, berth.Failed, err.Error())
	}
	go run.Wait()
	return nil
}

func main() {
	folder, state := os.Args[len(os.Args)-2], os.Args[len(os.Args)-1]
	homeOf := func(uid string) string { return fmt.Sprintf("%s/pods/%x", state, uid) }
	mode := map[string]berth.Mode{"--init": berth.CreateIfMissing}[os.Args[1]]
	s := must(berth.Open(state+"/store", berth.Options{Mode: mode, ServeOperators: true}))
	must(s.Apply([]byte(node), berth.ApplyOptions{}))
	for {
		warn(s.Deliver(folder, "folder", berth.DeliverOptions{KeepEdits: true})) // A bad file changes nothing.
		must(s.Step())
		wanted := map[string]bool{}
		for _, pod := range must(s.ListPodStatus(berth.Query{Node: "local"})) {
			wanted[homeOf(pod.UID)] = pod.State != "terminating"
			if pod.State == "bound" {
				warn(0, tend(s, pod, homeOf(pod.UID))) // It may lack a ConfigMap, or have just been deleted.
			}
		}
		homes, _ := os.ReadDir(state + "/pods")
		for _, entry := range homes {
			if home := state + "/pods/" + entry.Name(); !wanted[home] {
				exec.Command("/bin/sh", "-c", stop, home).Run()
			}
		}
		for _, e := range must(s.OpenEffects()) {
			if e.Node == "local" && (e.Type == berth.Bind || e.Type == berth.Evict && !exists(homeOf(e.UID))) {
				must(0, s.Settle(e.ID, berth.Done, ""))
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		s.Wait(ctx)
		cancel()
	}
}
