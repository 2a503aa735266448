// Stores, manifests and readings for the benchmarks.
#pragma once

#include <absl/strings/str_format.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "berth/scheduler.h"

namespace berth::bench {

inline void Must(const absl::Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.ToString().c_str());
  std::exit(1);
}

template <typename Value>
Value Must(absl::StatusOr<Value> result) {
  Must(result.status());
  return *std::move(result);
}

// Under /var/tmp, which unlike /tmp is on a real disk.
class Directory {
 public:
  Directory() : path_(absl::StrFormat("/var/tmp/berth-bench-%d", getpid())) {}
  Directory(const Directory&) = delete;
  ~Directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::unique_ptr<Scheduler> Open() const {
    return Must(Scheduler::Open({.directory = path_, .mode = OpenMode::kCreateIfMissing}));
  }
  double Mib() const {
    double bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path_)) {
      // Compaction may have removed it since.
      std::error_code gone;
      if (const auto size = entry.file_size(gone); !gone) bytes += static_cast<double>(size);
    }
    return bytes / (1 << 20);
  }

 private:
  std::string path_;
};

// "VmRSS:" or "VmHWM:".
inline double MemoryMib(const std::string& field) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != field) {
  }
  double kib = 0;
  status >> kib;
  return kib / 1024;
}

// JSON lines. `extra` is further members of the object's status.
inline std::string Node(int index, const std::string& extra = "") {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"node-%d","labels":{"kubernetes.io/hostname":"node-%d",)"
      R"("topology.kubernetes.io/zone":"zone-%d","rack":"rack-%d"}},)"
      R"("status":{%s"capacity":{"cpu":"32","memory":"128Gi","pods":"110"}}})"
      "\n",
      index, index, index % 3, index % 200, extra);
}

inline std::string Nodes(int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += Node(i);
  return text;
}

// `extra` is further members of the spec.
inline std::string Pod(int index, int app, const std::string& extra = "") {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%d","labels":{"app":"app-%d"}},"spec":{%s)"
      R"("containers":[{"name":"main","image":"app:1","resources":{"requests":{"cpu":"100m","memory":"256Mi"}}}]}})"
      "\n",
      index, app, extra);
}

// Returns how many effects there were.
inline size_t StepAndConfirm(Scheduler& scheduler) {
  const StepResult step = Must(scheduler.Step());
  Batch batch;
  for (const Effect& effect : step.effects) batch.Settle(effect.id, Outcome::kDone);
  Must(scheduler.Commit(std::move(batch)));
  return step.effects.size();
}

}  // namespace berth::bench
