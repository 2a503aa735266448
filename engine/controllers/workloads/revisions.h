// The templates that a Deployment, StatefulSet or DaemonSet has had. They stand in for Kubernetes' ReplicaSets and
// ControllerRevisions, and are notes rather than objects.
#pragma once

#include <string>
#include <vector>

#include "engine/controllers/workloads/notebook.h"

namespace berth::workloads {

// Ignores the order of keys, and fields that are null. Never zero. It is stored, so it must never change.
int64_t HashOfTemplate(const fb::Workload& spec);
// Stands for the template of adopted pods, where nothing was noted about it.
inline constexpr int64_t kUnknownHash = int64_t{1} << 40;

// The label that has a pod's hash. Empty for the kinds whose pods outlive their template.
std::string_view RevisionLabelOf(std::string_view kind);
std::string FormatHash(int64_t hash);
// Nothing unless berth made the label. Kubernetes' hashes cannot be computed here.
std::optional<int64_t> OwnHashOf(const cluster::Shape& shape, std::string_view label);

struct RevisionNote {
  bool operator==(const RevisionNote&) const = default;

  int64_t hash = 0;
  // As `rollout history` shows it. A template that comes back gets a new one.
  int64_t number = 0;
  // The first number that it had.
  int64_t created = 0;
  // A Deployment's: how many pods of this template there should be; and when that was last set, its replicas without
  // and with maxSurge.
  int64_t size = 0;
  int64_t desired_replicas = 0;
  int64_t max_replicas = 0;
};

// By `created`.
std::vector<RevisionNote> ReadRevisions(const NoteReader& notes);
// Empty if berth has only seen pods of that template.
std::string_view TemplateOf(const NoteReader& notes, int64_t hash);
std::string_view ChangeCauseOf(const NoteReader& notes, int64_t hash);

// A workload's revisions, to be changed and then saved.
class Revisions {
 public:
  Revisions(Notebook& notes, const StoredObject& workload);

  std::vector<RevisionNote>& all() { return all_; }
  const std::vector<RevisionNote>& all() const { return all_; }
  RevisionNote* Find(int64_t hash);
  // One whose template is not known.
  RevisionNote& Add(int64_t hash);
  // Adds the workload's present template if need be, and gives it the highest number.
  RevisionNote& Promote(int64_t hash);
  // Forgets the oldest beyond revisionHistoryLimit, but for the latest and those in use.
  void Prune(absl::FunctionRef<bool(const RevisionNote&)> is_in_use);
  void Save();

 private:
  int64_t NextNumber() const;

  Notebook& notes_;
  const StoredObject& workload_;
  std::vector<RevisionNote> all_;
  std::vector<RevisionNote> saved_;
  bool template_is_noted_ = false;
};

}  // namespace berth::workloads
