// Which template a pod was made from.
#pragma once

#include <string>

#include "engine/controllers/workloads/workload.h"

namespace berth::workloads {

// Ignores the order of keys, and fields that are null. Never zero. It is stored, so it must never change.
int64_t RevisionOf(const fb::Workload& spec);

class Revision {
 public:
  explicit Revision(const Workload& workload);

  // The label that the workload's pods carry. The key is empty for kinds whose pods outlive their template.
  std::string_view label_key() const { return label_key_; }
  const std::string& label_value() const { return label_value_; }

  // Whether the pod's label is one of berth's. Kubernetes' hashes cannot be computed here.
  bool IsOwn(const Pod& pod) const;
  // Whether it is to be replaced: never while paused, nor under OnDelete.
  bool IsOutdated(const Pod& pod) const;

 private:
  std::string_view LabelOf(const Pod& pod) const;

  std::string_view label_key_;
  std::string label_value_;
  uint64_t revised_at_;
  bool replaces_;
  // Pods that are asked about one after another mostly have the same shape.
  mutable const cluster::Shape* last_shape_ = nullptr;
  mutable std::string_view last_label_;
};

}  // namespace berth::workloads
