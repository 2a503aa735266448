// Measures the store alone, with records shaped like the engine's. One task a process, so that RSS is the task's.
//   storage_bench DIR load NODES PODS | schedule | churn RECORDS
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "schema/base/status_macros.h"
#include "storage/rocks/open.h"

namespace berth::storage {
namespace {

constexpr size_t kPodsPerBatch = 1000;

class Bench {
 public:
  explicit Bench(std::string directory) : directory_(std::move(directory)) {}

  absl::Status Run(const std::vector<std::string>& task) {
    BERTH_RETURN_IF_ERROR(Timed("open", [&] {
      BERTH_ASSIGN_OR_RETURN(store_, OpenStore({.directory = directory_, .mode = Mode::kCreateIfMissing}));
      return absl::OkStatus();
    }));
    if (task[0] == "load" && task.size() == 3) BERTH_RETURN_IF_ERROR(Load(std::stoi(task[1]), std::stoi(task[2])));
    if (task[0] == "churn" && task.size() == 2) BERTH_RETURN_IF_ERROR(Churn(std::stoi(task[1])));
    if (task[0] == "schedule") BERTH_RETURN_IF_ERROR(Schedule());
    BERTH_RETURN_IF_ERROR(Timed("close", [&] {
      store_.reset();
      return absl::OkStatus();
    }));
    for (const auto& [phase, milliseconds] : phases_) std::printf("%s %.1f ms, ", phase.c_str(), milliseconds);
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("%.2f MiB on disk, %ld MiB RSS\n", MebibytesOnDisk(), usage.ru_maxrss / 1024);
    return absl::OkStatus();
  }

 private:
  absl::Status Timed(const char* phase, absl::FunctionRef<absl::Status()> work) {
    const auto start = std::chrono::steady_clock::now();
    absl::Status status = work();
    if (phases_.empty() || phases_.back().first != phase) phases_.emplace_back(phase, 0);
    phases_.back().second +=
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    return status;
  }

  absl::Status Commit(RecordBatch& batch) {
    absl::Status status = Timed("commit", [&] { return store_->Commit(batch); });
    batch.Clear();
    return status;
  }

  // An eighth is random.
  std::string Value(size_t size) {
    std::string value(size, 'v');
    for (size_t i = 0; i < size / 8; ++i) value[i] = static_cast<char>(random_());
    return value;
  }

  absl::Status Load(int nodes, int pods) {
    RecordBatch batch;
    for (int i = 0; i < nodes + pods; ++i) {
      const std::string key = (i < nodes ? "node-" : "default/pod-") + std::to_string(i);
      batch.Put(i < nodes ? Family::kNodes : Family::kPods, key, Value(400));
      batch.Put(Family::kManifests, key, Value(600));
    }
    return Commit(batch);
  }

  // Recovers, then takes 10,000 pods through assumed to bound: five records each.
  absl::Status Schedule() {
    std::vector<std::string> pods;
    for (size_t family = 0; family < kRecoveredFamilyCount; ++family) {
      BERTH_RETURN_IF_ERROR(Timed("scan", [&] {
        return store_->Scan(static_cast<Family>(family), "", [&](std::string_view key, std::string_view) {
          if (static_cast<Family>(family) == Family::kPods && pods.size() < 10000) pods.emplace_back(key);
          return absl::OkStatus();
        });
      }));
    }
    std::ranges::shuffle(pods, random_);
    RecordBatch assume;
    RecordBatch confirm;
    for (size_t i = 0; i < pods.size(); ++i) {
      const std::string effect = std::to_string(10000000 + i);
      assume.Put(Family::kAssumed, pods[i], Value(40));
      assume.Put(Family::kEffects, effect, Value(130));
      confirm.Delete(Family::kAssumed, pods[i]);
      confirm.Delete(Family::kEffects, effect);
      confirm.Put(Family::kBindings, pods[i], Value(48));
      if ((i + 1) % kPodsPerBatch != 0 && i + 1 != pods.size()) continue;
      BERTH_RETURN_IF_ERROR(Commit(assume));
      BERTH_RETURN_IF_ERROR(Commit(confirm));
    }
    return absl::OkStatus();
  }

  // 10,000 records are alive at a time.
  absl::Status Churn(int records) {
    RecordBatch batch;
    double peak = 0;
    for (int i = 1; i <= records; ++i) {
      batch.Put(Family::kPods, "default/job-" + std::to_string(i), Value(400));
      batch.Delete(Family::kPods, "default/job-" + std::to_string(i - 10000));
      if (i % kPodsPerBatch != 0) continue;
      BERTH_RETURN_IF_ERROR(Commit(batch));
      peak = std::max(peak, MebibytesOnDisk());
      if (i % 200000 == 0) std::printf("%d: at most %.1f MiB\n", i, std::exchange(peak, 0));
    }
    return absl::OkStatus();
  }

  double MebibytesOnDisk() const {
    double bytes = 0;
    for (const auto& file : std::filesystem::directory_iterator(directory_)) {
      std::error_code deleted_meanwhile;
      const uintmax_t size = file.file_size(deleted_meanwhile);
      if (!deleted_meanwhile) bytes += static_cast<double>(size);
    }
    return bytes / (1 << 20);
  }

  std::string directory_;
  std::unique_ptr<Store> store_;
  std::mt19937 random_{1};
  std::vector<std::pair<std::string, double>> phases_;
};

}  // namespace
}  // namespace berth::storage

int main(int argc, char** argv) {
  const absl::Status status = argc < 3 ? absl::InvalidArgumentError("usage: storage_bench DIR TASK")
                                       : berth::storage::Bench(argv[1]).Run({argv + 2, argv + argc});
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
