// A pod as a container runtime needs it: what Scheduler::Resolve gives. Later releases may add fields.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "berth/batch.h"

namespace berth {

struct ResolveOptions {
  // For the downward API, in place of the pod's status.podIPs, and of the addresses in its Node's status.
  std::vector<std::string> pod_ips;
  std::vector<std::string> host_ips;
  // Gives "***" for each value from a Secret, also where another value takes it in. For showing a pod to a person.
  bool mask_secrets = false;
};

struct RunnablePod {
  struct File {
    // Below the mount, and never outside it. Empty if the mount is this one file.
    std::string path;
    // Any bytes.
    std::string content;
    uint32_t mode = 0644;
  };

  struct Mount {
    // The name of the pod's volume. Mounts of one emptyDir share its directory.
    std::string volume;
    // The field that gives the source, in the pod's volume or its claim's PersistentVolume: "emptyDir", "hostPath",
    // "local", "csi", "nfs"; or one of those that have `files`: "configMap", "secret", "downwardAPI", "projected".
    std::string type;
    // In the container.
    std::string path;
    // For "hostPath" and "local": the path on the node, with `sub_path` at its end. Otherwise empty.
    std::string source;
    // The part of the volume that is mounted. It is relative, and has no "..".
    std::string sub_path;
    bool read_only = false;
    // It is one of `volumeDevices`, so `path` is to be a block device.
    bool device = false;
    // For the host to write, in order of their paths.
    std::vector<File> files;
    // Set if the volume is a claim's.
    std::string claim;
    std::string persistent_volume;
    // The value of the field `type`, such as a CSI volume's driver and handle. Empty for the types that have `files`.
    std::string source_json;
  };

  struct Container {
    std::string name;
    std::string image;
    // `command` and then `args`, with each $(VAR) expanded.
    std::vector<std::string> argv;
    // It has no `command`, so the image's entrypoint goes before `argv`, and the image's own arguments stand in for an
    // empty `argv`.
    bool uses_entrypoint = false;
    // Empty: the image's.
    std::string working_directory;
    std::map<std::string, std::string> env;
    std::vector<Mount> mounts;
    // "Always", "OnFailure" or "Never". An init container with "Always" is a sidecar.
    std::string restart_policy;
  };

  ObjectRef pod;
  std::string uid;
  // Empty while it is pending.
  std::string node;
  std::string hostname;
  // From SIGTERM to SIGKILL.
  std::chrono::seconds grace_period{30};
  std::vector<Container> init_containers;
  std::vector<Container> containers;
};

// As `berth resolve -o json` prints it. A file has `content` if that is UTF-8, and otherwise `contentBase64`.
std::string ToJson(const RunnablePod& pod);

}  // namespace berth
