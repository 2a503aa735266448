package berth_test

import (
	"berth"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"
)

const nodes = `{apiVersion: v1, kind: Node, metadata: {name: n1, labels: {uplink: "1"}}, status: {allocatable: {cpu: 2, pods: 9}}}
---
{apiVersion: v1, kind: Node, metadata: {name: n2, labels: {uplink: "2"}}, status: {allocatable: {cpu: 2, pods: 9}}}
---
`

func pod(name, spec string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s, uid: %[1]s-1}, spec: {%s containers: "+
		"[{name: main, image: a, resources: {requests: {cpu: 1}}}]}}\n---\n", name, spec)
}

func deployment(image string) []byte {
	return []byte("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, " +
		"template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: " + image + "}]}}}}")
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func contains[Text ~string | ~[]byte](t *testing.T, got Text, want string) {
	t.Helper()
	if !strings.Contains(string(got), want) {
		t.Errorf("%s lacks %s", string(got), want)
	}
}

func fails(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func open(t *testing.T, options berth.Options, manifests string) *berth.Scheduler {
	options.Mode = berth.InMemory
	s := must(berth.Open("", options))
	t.Cleanup(func() { s.Close() })
	must(s.Apply([]byte(manifests), berth.ApplyOptions{}))
	return s
}

func TestAnOpenBindComesAgain(t *testing.T) {
	root := t.TempDir()
	fails(t, only(berth.Open(root+"/store", berth.Options{})), berth.ErrNotFound)
	s := must(berth.Open(root+"/store", berth.Options{Mode: berth.CreateIfMissing}))
	fails(t, only(berth.Open(root+"/store", berth.Options{})), berth.ErrLocked)
	equal(t, must(s.Apply([]byte(nodes+pod("web", "")), berth.ApplyOptions{})).Created, 3)
	bind := must(s.Step()).Effects[0]
	equal(t, []any{bind.Type, bind.Pod, bind.UID, bind.Repeat}, []any{berth.Bind, "default/web", "web-1", false})
	check(s.Backup(root+"/backup", berth.BackupOptions{}))
	check(s.Close())
	fails(t, only(s.Step()), berth.ErrUnsuitable)

	s = must(berth.Open(root+"/store", berth.Options{}))
	defer s.Close()
	bind.Repeat = true
	equal(t, must(s.Step()).Effects, []berth.Effect{bind})
	check(s.Settle(bind.ID, berth.Done, ""))
	equal(t, len(must(s.OpenEffects())), 0)
	equal(t, must(s.Check()), []string{})

	check(s.Backup(root+"/backup", berth.BackupOptions{Replace: true}))
	check(berth.Restore(root+"/backup", root+"/standby", 7))
	standby := must(berth.Open(root+"/standby", berth.Options{}))
	defer standby.Close()
	equal(t, must(standby.Info()).Paused, true)
	check(standby.Resume())
	check(standby.Evict("web", "web-1"))
	evict := must(standby.Step()).Effects[0]
	equal(t, []any{evict.Reason, evict.Epoch}, []any{"requested", uint32(8)})
}

func TestBadInputIsAnError(t *testing.T) {
	s := open(t, berth.Options{}, nodes)
	_, err := s.Apply([]byte("kind: ["), berth.ApplyOptions{Source: "shop.yaml"})
	fails(t, err, berth.ErrInvalid)
	contains(t, err.Error(), "shop.yaml")
	fails(t, s.Cordon("n1\x00 or not", ""), berth.ErrInvalid)
	batch := berth.NewBatch()
	batch.Cordon("n1", "")
	batch.Cordon("n2\x00", "")
	fails(t, only(s.Commit(batch)), berth.ErrInvalid)
	equal(t, must(s.ListNodeUsage())[0].Unschedulable, false)
}

func TestSmallChanges(t *testing.T) {
	s := open(t, berth.Options{}, nodes+pod("web", "nodeName: n1,"))
	batch := berth.NewBatch()
	batch.Report("web", "web-1", berth.Report{Phase: berth.Running, Ready: true, Containers: []berth.ContainerReport{{Name: "main", Restarts: 2}}})
	batch.SetPhase("gone", "gone-1", berth.Running, "")
	batch.RemoveLabel("Node", "n1", "uplink", berth.EditOptions{})
	batch.Label("Node", "n1", "rack", "", berth.EditOptions{})
	batch.Taint("n1", "hot:NoSchedule", berth.TaintOptions{})
	batch.Cordon("n1", "ann")
	equal(t, must(s.Commit(batch)).Stale, []string{"default/gone"})
	contains(t, must(s.Get("Node", "n1")), `"labels":{"rack":""}`)
	contains(t, must(s.Get("Node", "n1")), `"key":"hot"`)
	status := must(s.ListPodStatus(berth.Query{Node: "n1"}))[0]
	equal(t, []any{status.State, status.Ready, status.Restarts}, []any{"bound", true, 2})

	check(s.Uncordon("n1", ""))
	usage := must(s.ListNodeUsage())[0]
	equal(t, []any{usage.CordonedBy, usage.Resources["cpu"].Requested}, []any{[]string{"ann"}, int64(1000)})
	check(s.Untaint("n1", "hot", berth.TaintOptions{By: berth.Anyone}))
	fails(t, s.Untaint("n1", "hot", berth.TaintOptions{Strict: true}), berth.ErrNotFound)
	check(s.Patch("Pod", "web", []byte("{metadata: {annotations: {a: b}}}"), "web-1"))
	fails(t, s.Annotate("Pod", "web", "a", "c", berth.EditOptions{NoOverwrite: true}), berth.ErrConflict)
	equal(t, must(s.Drain("n1", berth.DrainOptions{})).Blocked[0].Pod, "default/web")
	equal(t, must(s.Fence("n1")).Requeued, []string{"default/web"})
}

func TestDeliveryAndRollouts(t *testing.T) {
	s, folder := open(t, berth.Options{}, nodes), t.TempDir()
	for _, image := range []string{"one", "two"} {
		check(os.WriteFile(folder+"/web.yaml", deployment(image), 0o600))
		must(s.Deliver(folder, "folder", berth.DeliverOptions{}))
		must(s.Step())
	}
	contains(t, must(s.ListRevisions("Deployment", "web"))[0].Template, "one")
	equal(t, must(s.GetRolloutStatus("Deployment", "web")).Complete, false)
	check(s.UndoRollout("Deployment", "web", 0))
	check(s.Scale("Deployment", "web", 3))
	contains(t, must(s.Get("Deployment", "web")), `"image":"one"`)
	contains(t, must(s.Get("Deployment", "web")), `"replicas":3`)
	equal(t, must(s.History("Deployment", "web", time.Time{}))[0].Workload, "Deployment/web")

	fork := must(s.Fork())
	defer fork.Close()
	equal(t, must(fork.Delete("Node", "n2", berth.DeleteOptions{})).Deleted, 1)
	equal(t, must(fork.Step()).NotCalled, []string{})
	visited := 0
	check(s.ForEach(berth.Query{Kind: "Node"}, func(json.RawMessage) bool { visited++; return true }))
	equal(t, visited, 2)
}

func TestResolve(t *testing.T) {
	s := open(t, berth.Options{}, `{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {volumes: [{name: v, configMap: {name: c}}],
  containers: [{name: main, image: a, args: [$(A)], env: [{name: A, value: b}], volumeMounts: [{name: v, mountPath: /v}]}]}}`)
	fails(t, only(s.Resolve("web", "", berth.ResolveOptions{})), berth.ErrUnsuitable)
	must(s.Apply([]byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a: text}, binaryData: {b: /w==}}"), berth.ApplyOptions{}))
	main := must(s.Resolve("web", "", berth.ResolveOptions{})).Containers[0]
	equal(t, [][]string{main.Argv, main.Environ()}, [][]string{{"b"}, {"A=b"}})
	equal(t, main.Mounts[0].Files, []berth.File{{Path: "a", Mode: 0o644, Content: []byte("text")}, {Path: "b", Mode: 0o644, Content: []byte{0xff}}})
}

func TestDevices(t *testing.T) {
	s := open(t, berth.Options{DeviceClaims: true}, nodes+pod("train", "resourceClaims: [{name: gpu, resourceClaimName: one}],")+`
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: n1}, spec: {driver: gpu.example.com, nodeName: n1,
  pool: {name: n1, generation: 1, resourceSliceCount: 1}, devices: [{name: gpu-0}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: one},
  spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
`)
	bind := must(s.Step()).Effects[0]
	equal(t, bind.Devices, map[string][]string{"one": {"gpu gpu.example.com/n1/gpu-0"}})
	contains(t, bind.ResourceClaims[0].Allocation, "gpu-0")
	equal(t, must(s.ListDevices())[0].Holders[0].Pods, []string{"default/train"})
	equal(t, must(s.ListNodeUsage())[0].Devices["gpu.example.com"].Requested, 1)
}

func TestQueues(t *testing.T) {
	s := open(t, berth.Options{}, "{apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue, metadata: {name: red}, spec: {weight: 1}}")
	contains(t, fmt.Sprint(must(s.ListQueueStatus())), " red ")
}

func TestRunAndWatchEndWithTheirContextOrScheduler(t *testing.T) {
	s := open(t, berth.Options{}, nodes)
	_, commit, err := s.List(berth.Query{})
	check(err)
	ctx, cancel := context.WithCancel(context.Background())
	effects, changes, ended := make(chan berth.Effect), make(chan berth.Change), make(chan error)
	go func() { ended <- s.Run(ctx, effects) }()
	go func() { ended <- s.Watch(ctx, commit, changes) }()
	for _, name := range []string{"a", "b"} {
		must(s.Apply([]byte(pod(name, "")), berth.ApplyOptions{}))
		equal(t, (<-effects).Pod, "default/"+name)
	}
	change := <-changes
	equal(t, []string{change.Kind, change.Name, change.Change}, []string{"Pod", "a", "added"})
	cancel()
	fails(t, <-ended, context.Canceled)
	fails(t, <-ended, context.Canceled)

	go func() { ended <- s.Run(context.Background(), effects) }()
	check(s.Close())
	fails(t, <-ended, berth.ErrUnsuitable)
}

func TestPluginsAndTheClock(t *testing.T) {
	charged, elapsed := false, time.Second
	var kept berth.NodeView
	s := open(t, berth.Options{
		Clock: func() (time.Time, time.Duration) { return time.Unix(1e9, 0), elapsed },
		Plugins: []berth.Plugin{{
			Name: "Battery", Dependencies: berth.OnNothing,
			Filter: func(pod berth.PodView, node berth.NodeView) berth.Verdict {
				if kept = node; pod.Name() == "odd" {
					panic("odd pod")
				} else if !charged {
					return berth.Unresolvable("node(s) had a flat battery")
				}
				return berth.Verdict{}
			},
			Score: func(pod berth.PodView, node berth.NodeView) (int64, error) {
				_, labelled := pod.Label("uplink")
				equal(t, []any{labelled, pod.Request("cpu"), node.Allocatable("cpu")}, []any{false, int64(1000), int64(2000)})
				pods, err := node.Pods()
				if uplink, _ := node.Label("uplink"); uplink == "2" && pods[0].UID() == "resident-1" {
					return 100, err
				}
				return 0, err
			},
			Permit: func(berth.PodView, string) berth.Verdict { return berth.Hold(time.Minute) },
		}},
	}, nodes+pod("resident", "nodeName: n2,")+pod("web", ""))
	must(s.Step())
	contains(t, must(s.GetPodStatus("web")).Message, "2 node(s) had a flat battery")
	charged, elapsed = true, time.Minute
	check(s.Wake("Battery"))
	equal(t, must(s.Step()).AgainIn, time.Minute)
	check(s.Allow("web", "Battery", ""))
	bind := must(s.Step()).Effects[0]
	equal(t, []any{bind.Node, bind.Created.Unix()}, []any{"n2", int64(1e9)})

	must(s.Apply([]byte(pod("odd", "")), berth.ApplyOptions{}))
	must(s.Step())
	contains(t, must(s.GetPodStatus("odd")).Message, "panic: odd pod")
	defer func() { contains(t, fmt.Sprint(recover()), "a view lasts only") }()
	kept.Name()
}
