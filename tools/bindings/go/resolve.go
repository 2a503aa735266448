package berth

// #include <berth/berth.h>
import "C"

import (
	"encoding/json"
	"io/fs"
	"sort"
	"strings"
)

// ResolveOptions give the downward API its addresses, in place of those in the pod's and the node's status.
type ResolveOptions struct {
	PodIPs, HostIPs []string
	MaskSecrets     bool
}

// A RunnablePod is a pod as a container runtime needs it. runnable.h describes each field.
type RunnablePod struct {
	Pod, UID, Node, Hostname      string
	TerminationGracePeriodSeconds int64
	InitContainers, Containers    []Container
}

// A Container has its variables expanded. If it UsesEntrypoint, the image's entrypoint goes before Argv.
type Container struct {
	Name, Image, WorkingDir, RestartPolicy string
	Argv                                   []string
	UsesEntrypoint                         bool
	Env                                    map[string]string
	Mounts                                 []Mount
}

// Environ returns Env as os/exec takes it.
func (c Container) Environ() []string {
	pairs := make([]string, 0, len(c.Env))
	for name, value := range c.Env {
		pairs = append(pairs, name+"="+value)
	}
	sort.Strings(pairs)
	return pairs
}

// A Mount puts a volume at Path. It has a Source on the node, or Files to write, or else only its VolumeSource.
type Mount struct {
	Volume, Type, Path, Source, SubPath string
	Claim, PersistentVolume             string
	ReadOnly, Device                    bool
	Files                               []File
	VolumeSource                        json.RawMessage
}

// A File is one of a ConfigMap, Secret, downward API or projected volume. Its Path is below the mount.
type File struct {
	Path    string
	Mode    fs.FileMode
	Content []byte
}

// UnmarshalJSON takes the content as text or in base64.
func (f *File) UnmarshalJSON(data []byte) error {
	var given struct {
		Path, Content string
		Mode          fs.FileMode
		ContentBase64 []byte
	}
	err := json.Unmarshal(data, &given)
	*f = File{given.Path, given.Mode, append(given.ContentBase64, given.Content...)}
	return err
}

// Resolve returns what a kubelet would start. ErrUnsuitable names all that is missing.
func (s *Scheduler) Resolve(pod, ifUID string, options ResolveOptions) (RunnablePod, error) {
	return ask[RunnablePod](s, func(c *call) C.berth_code {
		given := C.berth_resolve_options{
			size: C.sizeof_berth_resolve_options, flags: C.uint64_t(flag(options.MaskSecrets, C.BERTH_MASK_SECRETS)),
			pod_ips: c.optional(strings.Join(options.PodIPs, ",")), host_ips: c.optional(strings.Join(options.HostIPs, ",")),
		}
		return C.berth_resolve(c.scheduler, c.text(pod), c.optional(ifUID), &given, c.json, c.message)
	})
}
