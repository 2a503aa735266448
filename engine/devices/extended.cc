#include "engine/devices/extended.h"

namespace berth::devices {
namespace {

class ExtendedRequests {
 public:
  explicit ExtendedRequests(const DeviceCache& cache) : cache_(cache) {}

  // `index` counts the init containers first.
  void Add(const fb::Container& container, size_t index, bool runs_alone) {
    size_t position = 0;
    for (const fb::Amount* amount : Each(OrEmpty(container.resources()).requests())) {
      const std::string_view resource = View(amount->name());
      const DeviceClass* device_class = cache_.ClassServing(resource);
      int64_t missing = amount->value();
      for (size_t i = 0; i < requests_.size() && missing > 0 && runs_alone; ++i) {
        if (requests_[i].resource != resource || !lendable_[i]) continue;
        requests_[i].containers.push_back(View(container.name()));
        missing -= requests_[i].count;
      }
      if (device_class != nullptr && missing > 0) {
        requests_.push_back({Cat("container-", index, "-request-", position),
                             resource,
                             device_class,
                             missing,
                             {View(container.name())}});
        // A sidecar may be running already when an init container does.
        lendable_.push_back(container.restart_policy() != fb::RestartPolicy::Always);
      }
      ++position;
    }
  }

  std::vector<ExtendedRequest> Take() { return std::move(requests_); }

 private:
  const DeviceCache& cache_;
  std::vector<ExtendedRequest> requests_;
  std::vector<bool> lendable_;
};

}  // namespace

std::vector<ExtendedRequest> ExtendedRequestsOf(const DeviceCache& cache, const fb::PodSpec& spec) {
  ExtendedRequests requests(cache);
  const auto& first = Each(spec.init_containers());
  const auto& main = Each(spec.containers());
  for (size_t i = 0; i < main.size(); ++i) requests.Add(*main[i], first.size() + i, false);
  for (size_t i = 0; i < first.size(); ++i)
    requests.Add(*first[i], i, first[i]->restart_policy() != fb::RestartPolicy::Always);
  return requests.Take();
}

}  // namespace berth::devices
