// Keeps new pods off a node that runs a pod which berth cannot read, since nobody knows how much room is left there.
#pragma once

#include <absl/status/status.h>

#include <map>
#include <set>
#include <span>
#include <string>

#include "tools/kube/mirror/changes.h"
#include "tools/kube/mirror/context.h"

namespace berth::kube {

// It changes only the store's copy of the node.
class Quarantine {
 public:
  explicit Quarantine(Context& context) : context_(context) {}
  ~Quarantine() { context_.quarantined_nodes = 0; }

  // Takes all that has been committed, before the next Step.
  absl::Status Follow(std::span<const Change> changes);
  // A sentence for the message of a waiting pod. Empty if no node is closed.
  std::string Excuse() const;

 private:
  struct Closed {
    std::set<std::string> pods;
    // The node as the API server has it. Empty while the store has it so too.
    std::string original;
  };

  absl::Status Update(const std::string& name);

  Context& context_;
  // By the pod's full name.
  std::map<std::string, std::string> node_of_;
  std::map<std::string, Closed> nodes_;
};

}  // namespace berth::kube
