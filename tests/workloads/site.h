// A small site that plays the host, through the public API alone.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "berth/scheduler.h"
#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::test {

using schema::Json;
using Names = std::vector<std::string>;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::StartsWith;

// Each ends its document. `more` parameters are members of a flow mapping, with a comma before each.
std::string NodeYaml(std::string_view name, std::string_view labels = "", std::string_view taints = "");
std::string PodSpecYaml(std::string_view image, std::string_view more = "", std::string_view cpu = "1");
// Named "web", with the UID "web-uid".
std::string WorkloadYaml(std::string_view kind, std::string_view more, const std::string& pod_spec = PodSpecYaml("v1"),
                         std::string_view status = "{}");
std::string PodYaml(std::string_view metadata, const std::string& spec, std::string_view status = "{}");
std::string OwnedBy(std::string_view kind, std::string_view name);

class Site {
 public:
  enum class Store { kMemory, kDisk, kDiskReopenedAlways };

  explicit Site(Store store = Store::kMemory, bool controllers = true, bool readiness = false);
  // `adjust` changes the options at each opening.
  template <std::invocable<Options&> Adjust>
  Site(Store store, Adjust adjust) : Site(store) {
    adjust_ = std::move(adjust);
    Reopen();
  }
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site();

  Scheduler* operator->() { return scheduler_.get(); }
  void Reopen(bool controllers = true);
  // Goes on with a restored backup, which is paused.
  void Restore();

  void Apply(const std::string& manifests);
  void Delete(const std::string& kind, const std::string& name);
  void Scale(const std::string& kind, int replicas);
  // Reports a pod's status, as YAML.
  void Report(const std::string& pod, std::string_view status);
  void Settle(const Effect& effect, Outcome outcome = Outcome::kDone);
  void Wait(std::chrono::milliseconds time) {
    now_.monotonic += time;
    now_.wall += time;
  }
  // RFC 3339.
  void SetWallClock(std::string_view time);
  // Reports through Scheduler::Report.
  void Tell(const std::string& pod, const PodHealth& health, PodPhase phase = PodPhase::kRunning);

  // Steps, and returns the open effects of that type.
  std::vector<Effect> Open(EffectType type);
  // Carries out binds, until there are none.
  void Bind();
  // Carries out binds and evictions, until there are none. Returns the evictions.
  std::vector<Effect> Run();

  Names Pods(std::optional<PodState> state = {});
  // The image of each pod in that state, sorted.
  Names Images(PodState state = PodState::kBound);
  // The node of each bound pod, sorted.
  Names Nodes();
  Json Get(const std::string& kind, const std::string& name);
  // The "status/reason" of one of an object's conditions; empty if it does not have it.
  std::string ConditionOf(const std::string& kind, std::string_view type, const std::string& name = "web");
  Names NamesOf(const std::string& kind);
  std::string Dump();
  // Closes the store and reads it.
  Names TimerRecords();
  // Every effect that has been settled.
  const Names& transcript() const { return transcript_; }

 private:
  void Changed();

  Store store_;
  bool readiness_;
  std::function<void(Options&)> adjust_;
  std::filesystem::path root_;
  std::string directory_;
  Time now_;
  std::unique_ptr<Scheduler> scheduler_;
  Names transcript_;
};

}  // namespace berth::test
