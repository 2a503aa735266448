// Rejects nodes without room for the pod's requests, and scores the rest by how full they would be.
#include <cmath>

#include "engine/plugins/plugins.h"
#include "engine/plugins/resource_scorer.h"

namespace berth::plugins {
namespace {

using Strategy = schema::FitArgs::Strategy;

class AllocationScorer : public ResourceScorer {
 public:
  AllocationScorer(cluster::Cluster& cluster, const schema::FitArgs& args)
      : ResourceScorer(cluster, args.resources, true), strategy_(args.strategy), shape_(args.shape) {}

 private:
  int32_t ScoreOne(std::span<const Use> uses) const override {
    const bool shaped = strategy_ == Strategy::kRequestedToCapacityRatio;
    int64_t sum = 0;
    int64_t weights = 0;
    for (const Use& use : uses) {
      const bool least = strategy_ == Strategy::kLeastAllocated;
      int64_t score = PercentOf(least ? use.allocatable - use.requested : use.requested, use.allocatable);
      if (shaped) score = OnShape(score);
      if (shaped && score == 0) continue;
      sum += score * use.weight;
      weights += use.weight;
    }
    if (weights == 0) return 0;
    return static_cast<int32_t>(shaped ? (2 * sum + weights) / (2 * weights) : sum / weights);
  }

  bool ScoreAll(const framework::Kernels& kernels, const std::array<framework::Demand, 2>& demands,
                std::span<int32_t> scores) const override {
    if (strategy_ == Strategy::kRequestedToCapacityRatio) return false;
    kernels.allocation(demands[0], demands[1], strategy_ == Strategy::kMostAllocated, scores);
    return true;
  }

  // RequestedToCapacityRatio's configured scores run from 0 to 10, and a plugin's to 100.
  int64_t OnShape(int64_t utilization) const {
    if (shape_.empty()) return 0;
    const auto high = std::ranges::find_if(shape_, [&](const auto& point) { return utilization <= point.utilization; });
    if (high == shape_.end()) return shape_.back().score * 10;
    if (high == shape_.begin()) return high->score * 10;
    const auto low = high - 1;
    return low->score * 10 +
           (high->score - low->score) * 10 * (utilization - low->utilization) / (high->utilization - low->utilization);
  }

  Strategy strategy_;
  std::vector<schema::FitArgs::Point> shape_;
};

class NodeResourcesFit : public framework::Plugin {
 public:
  NodeResourcesFit(cluster::Cluster& cluster, const schema::FitArgs& args)
      : Plugin({"NodeResourcesFit", cluster::kRoomFreed, true, true, true}),
        devices_(devices::CacheOf(cluster)),
        args_(args),
        scorer_(cluster, args) {}

  Status PreFilter(Context& context) override {
    const cluster::Requests& requests = context.shape().requests;
    checked_.clear();
    served_ = 0;
    for (size_t i = 0; i < requests.real_count; ++i) {
      if (context.profile.allocates_devices && IsServed(requests.taken[i])) served_ |= uint64_t{1} << i;
      if (!IsIgnored(requests.taken[i].resource.text())) checked_.push_back(i);
    }
    return {};
  }

  Status Check(Context& context, const NodeInfo& node) override {
    Status status;
    for (const size_t index : checked_) {
      const cluster::Request& request = context.shape().requests.taken[index];
      const NodeInfo::Resource& resource = node.resource(request.resource);
      if (resource.allocatable == 0 && (served_ >> index & 1) != 0) continue;
      // A request at the largest value has saturated, so its true size is more than any node has.
      if (resource.requested + request.amount <= resource.allocatable && request.amount < INT64_MAX) continue;
      status.reasons |= Status::Bit(Reason::kInsufficient, index);
      const bool never = request.amount > resource.allocatable && request.resource != context.cluster.names().pods;
      status.code = std::max(status.code, never ? Status::kUnresolvable : Status::kUnschedulable);
    }
    return status;
  }

  Status Filter(Context& context, NodeSet& nodes) override {
    framework::ResultKey key;
    if (served_ != 0) key.push_back(served_);
    for (const size_t index : checked_) {
      const cluster::Request& request = context.shape().requests.taken[index];
      key.insert(key.end(), {request.resource.id(), static_cast<uint64_t>(request.amount)});
    }
    const auto refresh = [&](NodeSet& fits, Slot slot) {
      fits.Assign(slot, Check(context, context.nodes().at(slot)).ok());
    };
    const auto fill = [&](NodeSet& fits) {
      fits = context.nodes().all();
      NodeSet wide;
      for (const size_t index : checked_) {
        const cluster::Request& request = context.shape().requests.taken[index];
        if ((served_ >> index & 1) != 0) {
          wide = context.nodes().all();
          continue;
        }
        const cluster::Column& column = context.nodes().column(request.resource);
        kernels_.fit(column, static_cast<double>(request.amount), fits.words());
        wide |= column.wide();
      }
      for (const Slot slot : wide) refresh(fits, slot);
    };
    nodes &= results_.Get(context.nodes(), key, fill, refresh);
    return {};
  }

  void AddRoomNeeded(const cluster::Shape& shape, cluster::RequestList& needed) const override {
    for (const cluster::Request& request : std::span(shape.requests.taken).first(shape.requests.real_count)) {
      if (!IsIgnored(request.resource.text()) && !IsServed(request)) needed.push_back(request);
    }
  }

  Status Score(Context& context, const NodeSet& /*feasible*/, Scores& scores) override {
    scorer_.AddScores(context, scores);
    return {};
  }

 private:
  // On a node that does not advertise it, it is then for DynamicResources to find.
  bool IsServed(const cluster::Request& request) const {
    return devices_.ClassServing(request.resource.text()) != nullptr;
  }

  // Only extended resources can be ignored.
  bool IsIgnored(std::string_view resource) const {
    const size_t slash = resource.find('/');
    return slash != std::string_view::npos &&
           (std::ranges::count(args_.ignored_resources, resource) > 0 ||
            std::ranges::count(args_.ignored_resource_groups, resource.substr(0, slash)) > 0);
  }

  const framework::Kernels& kernels_ = framework::BestKernels();
  const devices::DeviceCache& devices_;
  schema::FitArgs args_;
  AllocationScorer scorer_;
  // Indexes into the pod's requests.
  std::vector<size_t> checked_;
  // A bit for each of those that a DeviceClass serves.
  uint64_t served_ = 0;
  framework::SharedResults<NodeSet> results_;
};

}  // namespace

PluginPtr MakeNodeResourcesFit(cluster::Cluster& cluster, const Args& args) {
  return std::make_unique<NodeResourcesFit>(cluster, args.fit);
}

}  // namespace berth::plugins
